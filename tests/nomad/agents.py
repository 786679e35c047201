"""Real Nomad agents that can be restarted, secured, or given a client."""

import os
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from benchmarks import nomad_peer
from tests.support.processes import Process, free_port

OUTER_NETWORK = "BAYPLAN_TESTS_OUTER_NETWORK"
CLIENT = """
name = "real"
client {
  enabled                  = true
  cpu_total_compute        = 4000
  memory_total_mb          = 2048
  gc_disk_usage_threshold  = 100
  gc_inode_usage_threshold = 100
}
plugin "raw_exec" {
  config { enabled = true }
}
"""


class NomadAgent(Process):
    """A server on loopback. `config` is laid over that of benchmarks/nomad_peer.py."""

    def __init__(self, binary, folder, config="", verify=None):
        folder.mkdir(parents=True, exist_ok=True)
        ports = {name: free_port() for name in ("http", "rpc", "serf")}
        files = [folder / "base.hcl", folder / "more.hcl"]
        files[0].write_text(nomad_peer.CONFIG % {"dir": folder, "extra": "", **ports})
        files[1].write_text(config or "# Nothing more.")
        self.url = f"{'https' if verify else 'http'}://127.0.0.1:{ports['http']}"
        self.http = httpx.Client(
            base_url=f"{self.url}/v1", verify=verify or True, trust_env=False, timeout=60
        )
        self.peer = nomad_peer.Nomad(0, ports["http"], ports["rpc"])
        command = [binary, "agent", *(f"-config={file}" for file in files)]
        super().__init__(command, folder / "log", env={"PATH": os.environ["PATH"]})

    def __exit__(self, *_):
        self.http.close()
        self.peer.close()
        self.kill()

    def is_ready(self):
        with suppress(httpx.HTTPError, ValueError):
            keys = self.http.get(f"{self.url}/.well-known/jwks.json").json()["keys"]
            return bool(keys and self.get("status/leader"))

    def kill(self):
        """The agent alone, so that its tasks run on."""
        if self.process and self.process.poll() is None:
            self.process.kill()
            self.process.wait()

    def get(self, path, **query):
        return self.http.get(path, params=query).raise_for_status().json()

    def put(self, path, body=None):
        reply = self.http.put(path, json=body)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def run(self, hcl):
        return self.put("jobs", {"Job": self.put("jobs/parse", {"JobHCL": hcl})})

    def purge(self, job):
        self.http.delete(f"job/{job}", params={"purge": True})

    def copies(self, job):
        return sorted(self.get(f"job/{job}/allocations", all=True), key=lambda a: a["CreateIndex"])

    def node_id(self, name):
        return next(node["ID"] for node in self.get("nodes") if node["Name"] == name)

    def add_nodes(self, nodes):
        requests = [{"Node": nomad_peer._wire_node(node, "1.11.3")} for node in nodes]
        self.peer._rpc("Node.Register", requests)

    def set_status(self, name, status):
        """Of a simulated node."""
        node = {"NodeID": nomad_peer._uuid("id", name), "Status": status}
        self.peer._rpc(
            "Node.UpdateStatus", [node | {"AuthToken": nomad_peer._uuid("secret", name)}]
        )


def in_own_network(command):
    """Nothing is left of it afterwards: no process, and none of the mounts that Nomad makes."""
    flags = ["--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
    script = 'ip link set lo up && "$@"; exit $?'
    return subprocess.run(
        ["unshare", *flags, "sh", "-c", script, "sh", *command],
        env=os.environ | {OUTER_NETWORK: str(Path("/proc/self/ns/net").readlink())},
        capture_output=True,
        text=True,
    )


def with_client(binary, folder):
    """A client probes the network around it, so it starts only where there is none."""
    here = str(Path("/proc/self/ns/net").readlink())
    assert os.environ.get(OUTER_NETWORK, here) != here, "run this through test_link.py"
    assert len(Path("/proc/net/route").read_text().splitlines()) <= 1, socket.if_nameindex()
    return NomadAgent(binary, folder, CLIENT)


@contextmanager
def cgroups_removed():
    """A client leaves its own behind. Those that were there before are someone else's."""

    def present():
        root = Path("/sys/fs/cgroup")
        return {*root.glob("nomad.slice"), *root.glob("*/nomad")}

    before = present()
    try:
        yield
    finally:
        for top in present() - before:
            for folder, _, _ in os.walk(top, topdown=False):
                with suppress(OSError):
                    Path(folder).rmdir()
