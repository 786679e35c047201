# 120 instances: every node gets two before any gets a third.
job "web" {
  group "main" {
    count = 120

    placement {
      algorithm    = "least_instances"
      max_per_node = 3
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
