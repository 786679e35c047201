# Four equal nodes.
node "worker" {
  count  = 4
  cores  = 16
  memory = "64 GiB"
}
