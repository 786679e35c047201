# One instance on every node.
job "metrics" {
  type = "system"

  group "exporter" {
    task "exporter" {
      driver = "docker"

      config {
        image = "registry.example.com/metrics:1"
      }

      resources {
        cpu    = 200
        memory = 128
      }
    }
  }
}
