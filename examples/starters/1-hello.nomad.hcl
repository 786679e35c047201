# Run a command once
job "hello" {
  type = "batch"

  group "main" {
    task "main" {
      driver = "raw_exec"

      config {
        command = "/bin/sh"
        args    = ["-c", "echo Hello from $NOMAD_ALLOC_NAME"]
      }

      resources {
        cpu    = 50
        memory = 64
      }
    }
  }
}
