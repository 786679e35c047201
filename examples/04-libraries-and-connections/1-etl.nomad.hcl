# Runs only where the library is, and is told its path.
job "etl" {
  group "main" {
    count = 3

    task "main" {
      driver = "docker"

      config {
        image = "busybox:1.37"
        args  = ["sh", "-c", "env; sleep 3600"]
      }

      resources {
        library = "hadoop"
      }
    }
  }
}
