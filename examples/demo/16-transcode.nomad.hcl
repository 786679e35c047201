# Runs on request: bayplan job dispatch -meta video=intro.mp4 transcode
job "transcode" {
  type = "batch"

  parameterized {
    meta_required = ["video"]
  }

  group "ffmpeg" {
    task "ffmpeg" {
      driver = "docker"

      config {
        image = "registry.example.com/transcode:1"
      }

      resources {
        cpu    = 4000
        memory = 4 * 1024

        device "nvidia/gpu" {
          memory = "4 GiB"
        }
      }
    }
  }
}
