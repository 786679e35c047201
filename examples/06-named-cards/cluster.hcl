# Three cards with known ids.
node "gpu" {
  cores  = 32
  memory = "128 GiB"

  device "nvidia/gpu/NVIDIA L4" {
    ids    = ["GPU-9b5d1c2e", "GPU-47f0a6d3", "GPU-e21c88b4"]
    memory = "24 GiB"
  }
}
