# Two instances get what they ask for, two take the first fallback, and one the second.
job "infer" {
  group "main" {
    count = 5

    constraint {
      attribute = "${node.class}"
      value     = "fast"
    }

    fallback {
      constraint {
        attribute = "${node.class}"
        value     = "slow"
      }
    }

    fallback {
      node_pool = "cloud"
    }

    task "main" {
      driver = "docker"

      config {
        image = "busybox:1.37"
        args  = ["sh", "-c", "env; sleep 3600"]
      }

      resources {
        device "nvidia/gpu" {
          count = 1
        }
      }
    }
  }
}
