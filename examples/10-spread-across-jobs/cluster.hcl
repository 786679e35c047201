# One class spreads its work, over all jobs, while the other packs.
scheduler {
  algorithm = "binpack"

  node_class "app" {
    algorithm = "spread"
  }
}

node "app" {
  count      = 3
  node_class = "app"
  cores      = 16
  memory     = "64 GiB"
}

node "batch" {
  count      = 3
  node_class = "batch"
  cores      = 16
  memory     = "64 GiB"
}
