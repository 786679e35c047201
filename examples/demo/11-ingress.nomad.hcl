# Each instance holds a cluster-wide address and part of an uplink.
job "ingress" {
  group "proxy" {
    count = 4

    task "proxy" {
      driver = "docker"

      config {
        image = "registry.example.com/ingress:1"
      }

      resources {
        cpu       = 6000
        memory    = 8 * 1024
        public_ip = 1
        uplink    = "10 Gbps"
      }
    }
  }
}
