# Each instance books a quarter of a card.
job "embeddings" {
  group "server" {
    count = 14

    network {
      port "http" {
        to = 8000
      }
    }

    task "server" {
      driver = "docker"

      config {
        image = "registry.example.com/embeddings:1"
        ports = ["http"]
      }

      resources {
        cpu    = 5000
        memory = 8 * 1024

        device "nvidia/gpu/NVIDIA L4" {
          share = 0.25
        }
      }
    }
  }
}
