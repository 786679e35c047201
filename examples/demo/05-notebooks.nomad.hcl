# Notebooks share A100 cards by memory.
job "notebooks" {
  group "lab" {
    count = 14

    task "lab" {
      driver = "docker"

      config {
        image = "registry.example.com/notebooks:1"
      }

      resources {
        cpu    = 6000
        memory = 32 * 1024

        device "nvidia/gpu/NVIDIA A100-SXM4-80GB" {
          memory = "24 GiB"
        }
      }
    }
  }
}
