# Holds four of the five licences.
job "simulations" {
  group "solver" {
    count = 4

    task "solver" {
      driver = "docker"

      config {
        image = "registry.example.com/simulations:1"
      }

      resources {
        cpu    = 8000
        memory = 16 * 1024
        matlab = 1
      }
    }
  }
}
