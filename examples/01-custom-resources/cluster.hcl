# One node that declares four kinds of resource.
node "worker" {
  cores  = 16
  memory = "64 GiB"

  resource "gpu" {
    type  = "range"
    begin = 1
    end   = 4
  }

  resource "ip" {
    type  = "ip-range"
    begin = "192.168.1.5"
    end   = "192.168.1.20"
  }

  # The items of a set are secret: only the task that holds one sees it.
  resource "github_token" {
    type  = "set"
    items = ["example-token-a", "example-token-b"]
  }

  resource "network" {
    type = "enum"
    items {
      private = "eth2"
      public  = "eth0"
    }
  }
}
