# Gets the lowest free items, as NOMAD_RESOURCE_* variables.
job "first" {
  group "main" {
    task "main" {
      driver = "docker"

      config {
        image = "busybox:1.37"
        args  = ["sh", "-c", "env; sleep 3600"]
      }

      resources {
        gpu          = 2
        ip           = 1
        github_token = 1
        network      = "private"
      }
    }
  }
}
