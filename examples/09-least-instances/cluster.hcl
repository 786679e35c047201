# Fifty equal nodes.
node "app" {
  count  = 50
  cores  = 8
  memory = "32 GiB"
}
