# The fleet that `bayplan up --demo` starts with: 40 nodes and 108 GPUs.
scheduler {
  node_class "app" {
    algorithm = "spread"
  }
}

resource "matlab" {
  type   = "scalar"
  amount = 5
}

resource "public_ip" {
  type  = "ip-range"
  begin = "203.0.113.10"
  end   = "203.0.113.17"
}

node "h100" {
  count      = 4
  node_class = "training"
  cores      = 112
  memory     = "2048 GiB"
  disk       = "15 TiB"

  meta {
    rack = "r1"
  }

  device "nvidia/gpu/NVIDIA H100 80GB HBM3" {
    count  = 8
    memory = "80 GiB"
  }

  resource "infiniband" {
    type   = "scalar"
    amount = "1600 Gbps"
  }
}

dynamic "node" {
  for_each = ["r2", "r3"]
  labels   = ["a100-${node.value}"]

  content {
    count      = 3
    node_class = "training"
    cores      = 64
    memory     = "1024 GiB"
    disk       = "7 TiB"

    meta {
      rack = node.value
    }

    device "nvidia/gpu/NVIDIA A100-SXM4-80GB" {
      count  = 8
      memory = "80 GiB"
    }

    resource "infiniband" {
      type   = "scalar"
      amount = "800 Gbps"
    }
  }
}

node "l40s" {
  count      = 4
  node_class = "inference"
  cores      = 48
  memory     = "384 GiB"
  disk       = "2 TiB"

  meta {
    rack = "r4"
  }

  device "nvidia/gpu/NVIDIA L40S" {
    count  = 4
    memory = "48 GiB"
  }
}

node "l4" {
  count      = 6
  datacenter = "dc2"
  node_class = "inference"
  cores      = 24
  memory     = "96 GiB"
  disk       = "1 TiB"

  meta {
    rack = "r7"
  }

  device "nvidia/gpu/NVIDIA L4" {
    count  = 2
    memory = "24 GiB"
  }
}

dynamic "node" {
  for_each = ["r4", "r5", "r6"]
  labels   = ["app-${node.value}"]

  content {
    count      = 4
    node_class = "app"
    cores      = 16
    memory     = "64 GiB"
    disk       = "500 GiB"

    meta {
      rack = node.value
    }

    reserved {
      cpu    = 500
      memory = 2048
    }
  }
}

node "data" {
  count      = 3
  node_class = "data"
  cores      = 32
  memory     = "512 GiB"
  disk       = "4 TiB"

  meta {
    rack = "r5"
  }

  resource "nvme" {
    type   = "scalar"
    amount = 4
  }

  resource "network" {
    type = "enum"
    items {
      storage = "bond1"
    }
  }
}

node "edge" {
  count      = 3
  datacenter = "dc2"
  node_class = "edge"
  cores      = 8
  memory     = "32 GiB"

  meta {
    rack = "r8"
  }

  resource "uplink" {
    type   = "scalar"
    amount = "25 Gbps"
  }
}

node "ci" {
  node_class = "ci"
  cores      = 32
  memory     = "128 GiB"

  meta {
    rack = "r6"
  }

  resource "github_token" {
    type  = "set"
    items = ["example-token-a", "example-token-b", "example-token-c", "example-token-d"]
  }
}

node "legacy" {
  datacenter       = "dc2"
  mesos_resources  = "cpus:12;mem:49152;disk:500000;ports:[31000-32000]"
  mesos_attributes = "rack:r8;lib:hadoop"
}
