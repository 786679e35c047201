# Three whole H100 nodes, all at once or not at all.
job "llm-pretrain" {
  priority = 70

  group "worker" {
    count = 3

    placement {
      gang = true
    }

    task "worker" {
      driver = "docker"

      config {
        image = "registry.example.com/llm-pretrain:1"
      }

      resources {
        cpu        = 220000
        memory     = 1536 * 1024
        infiniband = "1600 Gbps"

        device "nvidia/gpu/NVIDIA H100 80GB HBM3" {
          count = 8
        }
      }
    }
  }
}
