# Launched every night.
job "nightly-report" {
  type = "batch"

  periodic {
    crons            = ["0 2 * * *"]
    prohibit_overlap = true
  }

  constraint {
    attribute = "${meta.lib}"
    value     = "hadoop"
  }

  group "report" {
    task "report" {
      driver = "docker"

      config {
        image = "registry.example.com/nightly-report:1"
      }

      resources {
        cpu    = 8000
        memory = 16 * 1024
      }
    }
  }
}
