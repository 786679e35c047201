# Run on request, with parameters
job "greet" {
  type = "batch"

  # bayplan job dispatch -meta name=world greet
  parameterized {
    meta_required = ["name"]
  }

  group "main" {
    task "main" {
      driver = "raw_exec"

      config {
        command = "/bin/sh"
        args    = ["-c", "echo Hello, $NOMAD_META_name"]
      }

      resources {
        cpu    = 50
        memory = 64
      }
    }
  }
}
