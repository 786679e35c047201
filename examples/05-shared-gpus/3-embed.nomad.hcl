# Shares by fraction: a quarter is 6 GiB, which fits beside each notebook.
job "embed" {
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
          share = 0.25
        }
      }
    }
  }
}
