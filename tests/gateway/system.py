"""Real agents joined to a real server, driven as a user would: through the API."""

import json
import textwrap
from contextlib import ExitStack, contextmanager

from websockets.sync.client import connect

from tests.support.processes import Process, clean_environment, wait_for


def no_engine(folder):
    """Keeps an agent away from whatever container engine this machine has."""
    return dict.fromkeys(("DOCKER_HOST", "CONTAINER_HOST"), f"unix://{folder}/no-engine.sock")


class Agent(Process):
    def __init__(self, folder, name, server, config="", url=None, env=None):
        folder = folder / name
        folder.mkdir()
        (folder / "client.hcl").write_text(f"client {{\n{config}\n}}")
        command = ["bayplan", "agent", "--name", name, "--allow-privileged"]
        command += ["--config", folder / "client.hcl", "--data-dir", folder / "data"]
        joining = {"BAYPLAN_ADDR": url or server.url, "BAYPLAN_JOIN_TOKEN": server.join_token()}
        variables = no_engine(folder) | joining | (env or {})
        super().__init__(command, folder / "log", env=clean_environment(**variables))

    def is_ready(self):
        return "Connected to" in self.log

    def kill(self):
        """The agent alone, as `kill -9` would."""
        if self.process and self.process.poll() is None:
            self.process.kill()
            self.process.wait()


class Cluster:
    def __init__(self, server, agents):
        self.server, self.agents = server, agents

    def get(self, path, **query):
        return self.server.http.get(f"/api/{path}", params=query).raise_for_status().json()

    def send(self, path, method="POST", **body):
        reply = self.server.http.request(method, f"/api/{path}", json=body)
        assert reply.is_success, reply.text
        return reply.json()

    def until(self, condition):
        def explain():
            logs = [self.server.log, *(agent.log for agent in self.agents.values())]
            return "\n".join([json.dumps(self.get("allocations")), *logs])

        return wait_for(condition, explain=explain)

    def run(self, name, script, *, on="a", kind="service", driver="raw_exec", **blocks):
        """`on` is a pattern for the node's name. `blocks` are HCL to put into the job's blocks."""
        shell = json.dumps(["-c", textwrap.dedent(script).replace("${", "$${")])
        source = f"""
        job "{name}" {{
          type = "{kind}"
          constraint {{
            attribute = "${{node.unique.name}}"
            regexp    = "^({on})$"
          }}
          group "main" {{
            restart {{ attempts = 0 }}
            {"reschedule { attempts = 0 }" if kind == "batch" else ""}
            {blocks.get("group", "")}
            task "main" {{
              driver = "{driver}"
              config {{
                command = "/bin/sh"
                args    = {shell}
                {blocks.get("config", "")}
              }}
              {blocks.get("task", "")}
              resources {{
                {blocks.get("resources", "")}
              }}
            }}
          }}
        }}"""
        self.send("jobs", source=source)

    def stop(self, name):
        self.send(f"jobs/{name}/-/stop")

    def allocation(self, job, status, **query):
        """Waits for the job to have one in this state."""
        found = self.until(
            lambda: self.get("allocations", job=job, status=status, **query)["items"]
        )
        return found[0]

    def printed(self, allocation, text):
        """Waits for this text in the allocation's log, and gives the whole log."""

        def log():
            reply = self.server.http.get(f"/api/allocations/{allocation['id']}/logs")
            return reply.is_success and text in reply.json()["text"] and reply.json()["text"]

        return self.until(log)

    def watched(self, node, count):
        """The next samples that a browser is sent for this node."""
        url = f"ws{self.server.url.removeprefix('http')}/api/live"
        headers = {"Authorization": f"Bearer {self.server.token}"}
        with connect(url, additional_headers=headers, proxy=None) as socket:
            socket.send(json.dumps({"type": "watch", "node": node}))
            frames = (json.loads(socket.recv(60)) for _ in range(10 * count))
            samples = (frame["sample"] for frame in frames if frame["type"] == "sample")
            return [next(samples) for _ in range(count)]

    def clear(self):
        """Tasks outlive their agents, so each test stops its own."""
        for job in self.get("jobs")["items"]:
            self.send(f"jobs/{job['id']}/-/stop", purge=True)
        self.until(lambda: not self.get("allocations", live="true")["total"])


@contextmanager
def joined_by(server, *agents):
    with ExitStack() as running:
        by_name = {agent.log_path.parent.name: running.enter_context(agent) for agent in agents}
        yield Cluster(server, by_name)
