# Waits for two whole H100 nodes. Stop llm-pretrain, and it starts by itself.
job "llm-ablation" {
  group "worker" {
    count = 2

    placement {
      gang = true
    }

    task "worker" {
      driver = "docker"

      config {
        image = "registry.example.com/llm-ablation:1"
      }

      resources {
        cpu    = 200000
        memory = 1024 * 1024

        device "nvidia/gpu/NVIDIA H100 80GB HBM3" {
          count = 8
        }
      }
    }
  }
}
