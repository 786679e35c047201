"""A small cluster, jobs for it, and a client that reads like the requests it makes."""

from cluster.agent.protocol import AllocationStatus, RunState
from scheduling import actions
from scheduling.models import Allocation

FLEET = """
resource "matlab" {
  type   = "scalar"
  amount = 2
}
node "cpu" {
  count  = 2
  cores  = 4
  memory = "8 GiB"
  meta { rack = "r1" }
}
node "gpu" {
  node_class = "ml"
  cores      = 8
  memory     = "32 GiB"
  device "nvidia/gpu/L4" {
    ids    = ["GPU-a", "GPU-b"]
    memory = "24 GiB"
  }
  resource "slot" {
    type  = "range"
    begin = 1
    end   = 2
  }
  resource "bandwidth" {
    type   = "scalar"
    amount = "25 Gbps"
  }
}
"""

ONE_CARD = 'device "nvidia/gpu" { count = 1 }'


def hcl(name="web", *, count=1, memory=256, asks="", task="", group="", job=""):
    return f"""
job "{name}" {{
  {job}
  group "main" {{
    count = {count}
    {group}
    task "main" {{
      driver = "docker"
      config {{ image = "example/app:1" }}
      {task}
      resources {{
        memory = {memory}
        {asks}
      }}
    }}
  }}
}}
"""


def on_node(name):
    return f'constraint {{\n attribute = "${{node.unique.name}}"\n value = "{name}"\n}}'


class Api:
    """Each call checks the status, which is 200 unless `expect` says otherwise."""

    def __init__(self, client):
        self.client = client

    def get(self, path, expect=200, **query):
        return self._read(self.client.get(f"/api/{path}", query), expect)

    def post(self, path, expect=200, headers=None, **body):
        return self._read(self.client.post(f"/api/{path}", body, headers=headers), expect)

    def put(self, path, expect=200, **body):
        return self._read(self.client.put(f"/api/{path}", body), expect)

    def patch(self, path, expect=200, **body):
        return self._read(self.client.patch(f"/api/{path}", body), expect)

    def run(self, name="web", **options):
        """Submit a job, and give its evaluation."""
        return self.post("jobs?wait=5", source=hcl(name, **options))["evaluation"]

    def live(self, **query):
        return self.get("allocations", live=True, **query)["items"]

    def _read(self, response, expect):
        assert response.status_code == expect, response.content.decode()
        is_json = response["Content-Type"] == "application/json"
        return response.json() if is_json else response.content.decode()


def obey(**reported):
    """Report, as agents would, that what is wanted runs and what is unwanted has stopped."""
    statuses = {}
    for row in Allocation.objects.filter(phase__in=("wanted", "stopping"), job__isnull=False):
        if row.status != "blocked":
            state = RunState.RUNNING if row.phase == "wanted" else RunState.STOPPED
            status = AllocationStatus(
                row.id, row.sequence + 1, state, row.version.number, healthy=True, **reported
            )
            statuses.setdefault(row.node, []).append(status)
    actions.report(statuses)
