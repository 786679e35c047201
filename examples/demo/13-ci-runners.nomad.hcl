# Each runner holds a secret token, which only it sees.
job "ci-runners" {
  group "runner" {
    count = 3

    task "runner" {
      driver = "docker"

      config {
        image = "registry.example.com/ci-runners:1"
      }

      resources {
        cpu          = 16000
        memory       = 24 * 1024
        github_token = 1
      }
    }
  }
}
