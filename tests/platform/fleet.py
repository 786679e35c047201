"""A small fleet, jobs for it, and what the API says of them."""

from tests.support.processes import wait_for

FLEET = """
resource "licence" {
  type  = "set"
  items = ["key-0", "key-1", "key-2", "key-3", "key-4", "key-5"]
}
node "gpu" {
  count  = 5
  cores  = 16
  memory = "64 GiB"
  device "nvidia/gpu/NVIDIA L4" {
    count  = 4
    memory = "24 GiB"
  }
}
"""
CARDS, LICENCES = 20, 6


def job(name, wants='device "nvidia/gpu" {}'):
    source = f"""
    job "{name}" {{
      task "main" {{
        driver = "docker"
        config {{ image = "busybox" }}
        resources {{
          {wants}
        }}
      }}
    }}
    """
    return {"source": source}


def import_fleet(server):
    server.http.post("/api/nodes", json={"source": FLEET}).raise_for_status()


def running(server, count):
    """The running allocations, once there are that many."""

    def settled():
        found = server.http.get("/api/allocations?status=running&limit=1000").json()["items"]
        return len(found) == count and found

    return wait_for(settled, explain=lambda: server.log)
