# Half an A100 node for each instance.
job "vision-finetune" {
  group "trainer" {
    count = 7

    task "trainer" {
      driver = "docker"

      config {
        image = "registry.example.com/vision-finetune:1"
      }

      resources {
        cpu        = 56000
        memory     = 384 * 1024
        infiniband = "200 Gbps"

        device "nvidia/gpu/NVIDIA A100-SXM4-80GB" {
          count = 4
        }
      }
    }
  }
}
