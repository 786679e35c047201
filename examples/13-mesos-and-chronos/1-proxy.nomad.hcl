# Only the node "low" has a port in this range.
job "proxy" {
  group "main" {
    network {
      port "http" {
        range = "1000-2000"
      }
    }

    task "main" {
      driver = "docker"

      config {
        image = "busybox:1.37"
        args  = ["sh", "-c", "env; sleep 3600"]
      }
    }
  }
}
