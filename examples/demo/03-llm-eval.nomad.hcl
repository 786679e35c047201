# Two whole cards.
job "llm-eval" {
  group "harness" {
    task "harness" {
      driver = "docker"

      config {
        image = "registry.example.com/llm-eval:1"
      }

      resources {
        cpu    = 40000
        memory = 256 * 1024

        device "nvidia/gpu/NVIDIA H100 80GB HBM3" {
          count = 2
        }
      }
    }
  }
}
