# One instance with a soft limit. Each such job goes to the least booked app node.
job "search" {
  constraint {
    attribute = "${node.class}"
    value     = "app"
  }

  group "main" {
    task "main" {
      driver = "docker"

      config {
        image = "busybox:1.37"
        args  = ["sh", "-c", "env; sleep 3600"]
      }

      resources {
        memory     = 256
        memory_max = 1024
      }
    }
  }
}
