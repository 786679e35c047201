# It shares cards with the embeddings, by memory.
job "speech" {
  group "decoder" {
    count = 9

    task "decoder" {
      driver = "docker"

      config {
        image = "registry.example.com/speech:1"
      }

      resources {
        cpu    = 7500
        memory = 12 * 1024

        device "nvidia/gpu/NVIDIA L4" {
          memory = "10 GiB"
        }
      }
    }
  }
}
