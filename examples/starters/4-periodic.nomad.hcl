# Run on a schedule
job "every-minute" {
  type = "batch"

  periodic {
    crons            = ["* * * * *"]
    prohibit_overlap = true
  }

  group "main" {
    task "main" {
      driver = "raw_exec"

      config {
        command = "/bin/sh"
        args    = ["-c", "date"]
      }

      resources {
        cpu    = 50
        memory = 64
      }
    }
  }
}
