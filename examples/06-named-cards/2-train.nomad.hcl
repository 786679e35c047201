# Names one of them. It waits for that card, and never takes the free one in its place.
job "train" {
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
            value     = "GPU-9b5d1c2e"
          }
        }
      }
    }
  }
}
