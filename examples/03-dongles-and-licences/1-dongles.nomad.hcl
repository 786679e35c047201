# Each instance gets two dongles, named in NOMAD_DEVICE_IDS_dongle.
job "dongles" {
  group "main" {
    count = 3

    task "main" {
      driver = "docker"

      config {
        image = "busybox:1.37"
        args  = ["sh", "-c", "env; sleep 3600"]
      }

      resources {
        device "acme/dongle" {
          count = 2
        }
      }
    }
  }
}
