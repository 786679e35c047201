# Scaling down takes from the fullest nodes, which leaves two on each.
job "web" {
  group "main" {
    count = 100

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
