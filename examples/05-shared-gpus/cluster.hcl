# Three cards, which are counted one by one.
node "gpu" {
  cores  = 32
  memory = "128 GiB"

  device "nvidia/gpu/NVIDIA L4" {
    count  = 3
    memory = "24 GiB"
  }
}
