# Spread over the racks.
job "api" {
  constraint {
    attribute = "${node.class}"
    value     = "app"
  }

  group "web" {
    count = 30

    spread {
      attribute = "${meta.rack}"
    }

    network {
      port "http" {
        to = 8000
      }
    }

    task "web" {
      driver = "docker"

      config {
        image = "registry.example.com/api:1"
        ports = ["http"]
      }

      resources {
        cpu        = 5000
        memory     = 6 * 1024
        memory_max = 8 * 1024
      }
    }
  }
}
