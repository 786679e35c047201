# Waits, since a card that is shared cannot be held whole.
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
        }
      }
    }
  }
}
