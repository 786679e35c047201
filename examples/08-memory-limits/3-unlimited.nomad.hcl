# -1 is no limit, and the plan points that out.
job "unlimited" {
  group "main" {
    task "main" {
      driver = "docker"

      config {
        image = "busybox:1.37"
        args  = ["sh", "-c", "env; sleep 3600"]
      }

      resources {
        memory     = 1024
        memory_max = -1
      }
    }
  }
}
