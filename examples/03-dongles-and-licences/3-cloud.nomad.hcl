# Takes the last two, in another pool. Its third instance waits.
job "cloud" {
  node_pool = "cloud"

  group "main" {
    count = 3

    task "main" {
      driver = "docker"

      config {
        image = "busybox:1.37"
        args  = ["sh", "-c", "env; sleep 3600"]
      }

      resources {
        matlab = 1
      }
    }
  }
}
