"""A web process in a thread of the test, and executors whose every message the test chooses."""

import threading
from contextlib import contextmanager, suppress

import uvicorn
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from accounts.actors import SYSTEM
from cluster.agent import protocol
from cluster.agent.protocol import (
    Acknowledged,
    AllocationStatus,
    Desired,
    Hello,
    Report,
    RunState,
    Welcome,
)
from cluster.nodespec import read_cluster
from scheduling import actions
from scheduling.gateway.logs import Serving
from scheduling.jobspec import read_job
from tests.support.processes import free_port, wait_for

DEADLINE_S = 60


@contextmanager
def serving():
    """Gives the address of the agents' socket."""
    port = free_port()
    config = uvicorn.Config("bayplan.asgi:application", port=port, lifespan="on", log_config=None)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        wait_for(lambda: server.started and Serving.loop)
        yield f"ws://127.0.0.1:{port}{protocol.PATH}"
    finally:
        server.should_exit = True
        thread.join()


def cluster(text):
    return read_cluster(text)


def node(name="n1", body=""):
    return cluster(f'node "{name}" {{\ncores = 4\nmemory = 8192\n{body}\n}}').nodes[0]


def job_text(name="web", *, kind="service", count=1, group="", task="", resources=""):
    return f"""
    job "{name}" {{
      type = "{kind}"
      group "main" {{
        count = {count}
        {group}
        task "main" {{
          driver = "exec"
          config {{ command = "/bin/true" }}
          {task}
          resources {{
            {resources}
          }}
        }}
      }}
    }}"""


def submit(*arguments, **options):
    job = read_job(job_text(*arguments, **options))
    actions.submit_jobs(SYSTEM, [actions.Submission(job)])
    return job.spec.key


class Executor:
    def __init__(self, url, token, spec, **hello):
        headers = {"Authorization": f"Bearer {token}"}
        self.token, self.spec = token, spec
        self.socket = connect(
            url, additional_headers=headers, proxy=None, max_queue=None, legacy=True
        )
        with suppress(ConnectionClosed):  # A refusal may be waiting to be read.
            self.send(Hello(spec, **{"instance": spec.name, "protocol": protocol.VERSION} | hello))

    def send(self, message):
        self.socket.send(protocol.encode(message))

    def receive(self, timeout=DEADLINE_S):
        return protocol.decode_from_server(self.socket.recv(timeout))

    def expect(self, kind):
        """The next message, which must be of this kind."""
        message = self.receive()
        assert isinstance(message, kind), message
        return message

    def welcomed(self):
        """The complete `Desired` that follows a welcome."""
        self.expect(Welcome)
        desired = self.expect(Desired)
        assert desired.complete
        return desired

    def report(self, allocation, state=RunState.RUNNING, sequence=1, **status):
        """Gives what else arrived before the acknowledgement."""
        self.send(Report((AllocationStatus(allocation, sequence, state, **status),)))
        return list(iter(self.receive, Acknowledged({allocation: sequence})))


def joined(url, join_token, spec, **hello):
    """A new connection with the token that joining gave."""
    token = Executor(url, join_token, spec, **hello).expect(Welcome).token
    return Executor(url, token, spec, **hello)
