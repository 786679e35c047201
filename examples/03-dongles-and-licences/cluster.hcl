# Five licences belong to the whole cluster, whichever node or pool uses them.
resource "matlab" {
  type   = "scalar"
  amount = 5
}

node "lab" {
  count  = 2
  cores  = 16
  memory = "64 GiB"

  # Eight virtual devices in one block.
  device "acme/dongle/v1" {
    count = 8
  }
}

node "cloud" {
  count     = 2
  node_pool = "cloud"
  cores     = 16
  memory    = "64 GiB"
}
