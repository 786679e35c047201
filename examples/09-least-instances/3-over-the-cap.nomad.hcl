# Three on each node make 150, and the last ten are not placed.
job "web" {
  group "main" {
    count = 160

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
