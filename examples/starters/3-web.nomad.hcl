# Serve HTTP on a free port
job "web" {
  group "main" {
    network {
      port "http" {}
    }

    task "main" {
      driver = "raw_exec"

      config {
        command = "python3"
        args = [
          "-m", "http.server", "${NOMAD_PORT_http}",
          "--bind", "${NOMAD_IP_http}",
          "--directory", "${NOMAD_TASK_DIR}",
        ]
      }

      template {
        destination = "local/index.html"
        data        = "Hello from Bayplan\n"
      }

      resources {
        cpu    = 100
        memory = 128
      }
    }
  }
}
