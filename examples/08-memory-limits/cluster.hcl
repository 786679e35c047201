# A memory_max must fit the node that it runs on.
node "small" {
  cores  = 32
  memory = "128 GiB"
}

node "large" {
  cores  = 32
  memory = "256 GiB"
}
