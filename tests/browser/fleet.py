"""Nodes and jobs that a test adds for itself, each in a pool of its own."""

from itertools import count

_numbers = count(1)


class Pool:
    """The demo's jobs keep to the default pool, so only a test's own work comes here."""

    def __init__(self, server):
        self.server, self.name = server, f"test{next(_numbers)}"
        self.nodes, self.jobs = [], []

    def add_nodes(self, number=1, body=""):
        names = [f"{self.name}-{len(self.nodes) + offset}" for offset in range(number)]
        head = f'node_pool = "{self.name}"\ncores = 4\nmemory = "8 GiB"'
        source = "\n".join(f'node "{name}" {{\n{head}\n{body}\n}}' for name in names)
        self.server.http.post("/api/nodes", json={"source": source}).raise_for_status()
        self.nodes += names
        return names

    def run(self, resources="memory = 1024", instances=1):
        name = f"{self.name}-job{len(self.jobs)}"
        source = f"""job "{name}" {{
          node_pool = "{self.name}"
          group "main" {{
            count = {instances}
            task "main" {{
              driver = "docker"
              config {{ image = "busybox" }}
              resources {{
                {resources}
              }}
            }}
          }}
        }}"""
        self.server.http.post("/api/jobs?wait=30", json={"source": source}).raise_for_status()
        self.jobs.append(name)
        return name

    def form_of(self, node):
        return self.server.http.get(f"/api/nodes/{node}").json()["current"]

    def edit(self, node, **change):
        body = {"nodes": {node: None}, **change}
        self.server.http.patch("/api/nodes", json=body).raise_for_status()

    def remove(self):
        for job in self.jobs:
            self.server.http.post(f"/api/jobs/{job}/-/stop", json={"purge": True})
        for node in self.nodes:
            self.server.http.post("/api/fleet/remove", json={"nodes": [node], "force": True})
