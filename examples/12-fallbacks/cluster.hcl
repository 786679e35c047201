# Two fast cards, two slow ones, and rented cards in a pool of their own.
node "fast" {
  node_class = "fast"
  cores      = 32
  memory     = "128 GiB"

  device "nvidia/gpu/NVIDIA H100" {
    count  = 2
    memory = "80 GiB"
  }
}

node "slow" {
  node_class = "slow"
  cores      = 32
  memory     = "128 GiB"

  device "nvidia/gpu/Tesla T4" {
    count  = 2
    memory = "16 GiB"
  }
}

node "rented" {
  node_pool = "cloud"
  cores     = 32
  memory    = "128 GiB"

  device "nvidia/gpu/NVIDIA L4" {
    count  = 4
    memory = "24 GiB"
  }
}
