# An update that gives bytes where MiB are meant. It can never fit, so the old version stays.
job "cache" {
  group "main" {
    count = 2

    task "main" {
      driver = "docker"

      config {
        image = "busybox:1.37"
        args  = ["sh", "-c", "env; sleep 3600"]
      }

      resources {
        memory     = 4096
        memory_max = 3221225472000
      }
    }
  }
}
