# It has the first job's name, so it replaces that job and gives up a card.
job "render" {
  group "main" {
    task "main" {
      driver = "docker"

      config {
        image = "busybox:1.37"
        args  = ["sh", "-c", "env; sleep 3600"]
      }

      resources {
        device "nvidia/gpu" {
          count = 1

          constraint {
            attribute = "${device.ids}"
            operator  = "set_contains"
            value     = "GPU-47f0a6d3"
          }
        }
      }
    }
  }
}
