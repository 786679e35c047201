# Two instances fit in 25 Gbps, and the third waits.
job "bandwidth" {
  group "main" {
    count = 3

    task "main" {
      driver = "docker"

      config {
        image = "busybox:1.37"
        args  = ["sh", "-c", "env; sleep 3600"]
      }

      resources {
        bandwidth = "10 Gbps"
      }
    }
  }
}
