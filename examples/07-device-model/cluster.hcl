# Two models of card, on two nodes.
node "a-small" {
  cores  = 16
  memory = "64 GiB"

  device "nvidia/gpu/Tesla T4" {
    count  = 1
    memory = "16 GiB"
  }
}

node "b-large" {
  cores  = 16
  memory = "64 GiB"

  device "nvidia/gpu/NVIDIA A100" {
    count  = 1
    memory = "80 GiB"
  }
}
