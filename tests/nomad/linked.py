"""A real Bayplan, linked to a real Nomad."""

from contextlib import contextmanager

from tests.gateway.system import Cluster, no_engine
from tests.support.processes import Process, clean_environment
from tests.support.servers import running_up


class Link(Process):
    def __init__(self, folder, server, nomad, **variables):
        env = clean_environment(
            NOMAD_ADDR=nomad.url,
            BAYPLAN_ADDR=server.url,
            BAYPLAN_JOIN_TOKEN=server.join_token(),
            **variables,
        )
        command = ["bayplan", "nomad", "link", "--data-dir", folder / "link"]
        super().__init__(command, folder / "link.log", env=env)

    def is_ready(self):
        return "Linked" in self.log


class Linked(Cluster):
    def __init__(self, server, link, nomad):
        super().__init__(server, {"link": link, "nomad": nomad})
        self.link, self.nomad = link, nomad

    def until(self, condition):
        def while_well():
            assert "Traceback" not in self.link.log, self.link.log
            return condition()

        return super().until(while_well)

    def node_is(self, name, status):
        self.until(lambda: self.get(f"nodes/{name}")["status"] == status)

    def declare(self, node, **resources):
        self.send("nodes", "PATCH", nodes={node: None}, resources=resources)

    def all_of(self, job):
        return sorted(self.get("allocations", job=job)["items"], key=lambda each: each["id"])

    def foreign(self):
        return [a for a in self.get("allocations", live="true")["items"] if a["foreign"]]


@contextmanager
def linked(folder, nomad, *, env=None, **variables):
    with (
        running_up(folder / "server", env=no_engine(folder) | (env or {})) as server,
        Link(folder, server, nomad, **variables) as link,
    ):
        yield Linked(server, link, nomad)
