# Holds two cards by name.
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
          count = 2

          constraint {
            attribute = "${device.ids}"
            operator  = "set_contains"
            value     = "GPU-9b5d1c2e,GPU-47f0a6d3"
          }
        }
      }
    }
  }
}
