# All six instances pack onto one batch node.
job "crunch" {
  type = "batch"

  constraint {
    attribute = "${node.class}"
    value     = "batch"
  }

  group "main" {
    count = 6

    task "main" {
      driver = "docker"

      config {
        image = "busybox:1.37"
        args  = ["sh", "-c", "env; sleep 3600"]
      }

      resources {
        cpu    = 2000
        memory = 4096
      }
    }
  }
}
