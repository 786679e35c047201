# The same, in Nomad's words.
job "mbits" {
  group "main" {
    count = 3

    network {
      mbits = 10000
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
