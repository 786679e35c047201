# A model server that is updated behind a canary.
job "chat" {
  group "server" {
    count = 5

    network {
      port "http" {
        to = 8000
      }
    }

    update {
      canary       = 1
      max_parallel = 2
    }

    task "server" {
      driver = "docker"

      config {
        image = "registry.example.com/chat:1"
        ports = ["http"]
      }

      resources {
        cpu    = 36000
        memory = 128 * 1024

        device "nvidia/gpu/NVIDIA L40S" {
          count = 2
        }
      }
    }
  }
}
