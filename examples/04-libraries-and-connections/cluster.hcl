# An enum is never used up, so it suits what is installed. A scalar suits what is counted.
node "plain" {
  cores  = 16
  memory = "64 GiB"
}

node "hadoop" {
  cores  = 16
  memory = "64 GiB"

  resource "library" {
    type = "enum"
    items {
      hadoop = "/opt/hadoop"
    }
  }
}

node "near-db" {
  cores  = 16
  memory = "64 GiB"

  resource "db_connections" {
    type   = "scalar"
    amount = 20
  }
}
