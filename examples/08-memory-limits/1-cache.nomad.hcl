# May grow to 160 GiB, so it goes only to the large node.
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
        memory_max = 160 * 1024
      }
    }
  }
}
