# A ${device.*} constraint on a task applies to the device requests beneath it.
job "train" {
  group "main" {
    task "main" {
      driver = "podman"

      config {
        image = "docker.io/pytorch/pytorch:latest"
      }

      constraint {
        attribute = "${device.model}"
        value     = "NVIDIA A100"
      }

      resources {
        cpu    = 3200 * 4
        memory = 16384

        device "nvidia/gpu" {
          count = 1
        }
      }
    }
  }
}
