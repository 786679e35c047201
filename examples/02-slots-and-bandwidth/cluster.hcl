# Four disk slots, and a 25 Gbps link counted in two ways: as a scalar, and as Nomad's mbits.
node "storage" {
  network_speed = 25000
  cores         = 16
  memory        = "64 GiB"

  resource "disks" {
    type   = "scalar"
    amount = 4
  }

  resource "bandwidth" {
    type   = "scalar"
    amount = "25 Gbps"
  }
}
