# Shares by memory. Two of these cannot fit on one 24 GiB card.
job "notebooks" {
  group "main" {
    count = 2

    task "main" {
      driver = "docker"

      config {
        image = "busybox:1.37"
        args  = ["sh", "-c", "env; sleep 3600"]
      }

      resources {
        device "nvidia/gpu" {
          memory = "14 GiB"
        }
      }
    }
  }
}
