# Waits. The plan says what has run out and who holds it.
job "third" {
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
