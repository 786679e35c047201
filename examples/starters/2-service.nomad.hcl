# Keep a service running
job "clock" {
  group "main" {
    count = 2

    task "main" {
      driver = "raw_exec"

      config {
        command = "/bin/sh"
        args    = ["-c", "while true; do date; sleep 5; done"]
      }

      resources {
        cpu    = 50
        memory = 64
      }
    }
  }
}
