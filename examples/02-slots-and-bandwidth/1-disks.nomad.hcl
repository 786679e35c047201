# Four instances get a slot each, and the fifth waits.
job "disks" {
  group "main" {
    count = 5

    task "main" {
      driver = "docker"

      config {
        image = "busybox:1.37"
        args  = ["sh", "-c", "env; sleep 3600"]
      }

      resources {
        disks = 1
      }
    }
  }
}
