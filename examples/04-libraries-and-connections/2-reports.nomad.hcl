# Runs only where there are connections. Two instances fit in 20, and the third waits.
job "reports" {
  group "main" {
    count = 3

    task "main" {
      driver = "docker"

      config {
        image = "busybox:1.37"
        args  = ["sh", "-c", "env; sleep 3600"]
      }

      resources {
        db_connections = 8
      }
    }
  }
}
