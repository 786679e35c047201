# As few on each node as can be.
job "queue-workers" {
  constraint {
    attribute = "${node.class}"
    value     = "app"
  }

  group "worker" {
    count = 20

    placement {
      algorithm    = "least_instances"
      max_per_node = 2
    }

    task "worker" {
      driver = "docker"

      config {
        image = "registry.example.com/queue-workers:1"
      }

      resources {
        cpu    = 4000
        memory = 8 * 1024
      }
    }
  }
}
