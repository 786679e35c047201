# Each instance holds NVMe slots on a node of its own.
job "postgres" {
  group "db" {
    count = 3

    constraint {
      distinct_hosts = true
    }

    task "db" {
      driver = "docker"

      config {
        image = "postgres:17"
      }

      resources {
        cpu     = 40000
        memory  = 320 * 1024
        nvme    = 3
        network = "storage"
      }
    }
  }
}
