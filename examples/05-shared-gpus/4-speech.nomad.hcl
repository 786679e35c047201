# Waits. 8 GiB is free in all, but no card has more than 4.
job "speech" {
  group "main" {
    task "main" {
      driver = "docker"

      config {
        image = "busybox:1.37"
        args  = ["sh", "-c", "env; sleep 3600"]
      }

      resources {
        device "nvidia/gpu" {
          memory = "6 GiB"
        }
      }
    }
  }
}
