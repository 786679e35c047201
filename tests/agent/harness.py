"""A real agent process, and the server's end of its socket, which the test plays itself."""

import itertools
import sys
import threading
from contextlib import contextmanager, suppress

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from cluster.agent import protocol
from cluster.agent.protocol import (
    Acknowledged,
    Assignment,
    Desired,
    Hello,
    LogChunk,
    ReadLog,
    Report,
    Sample,
    SpecChanged,
    TaskRun,
    Welcome,
)
from cluster.taskspec import Restart
from tests.support.processes import Process, clean_environment, wait_for

JOIN_TOKEN, NODE_TOKEN = "join-7f3a", "node-91bc"
ids = itertools.count(1)


def task(script="", driver="raw_exec", name="main", config=None, **fields):
    config = ({"command": "/bin/sh", "args": ["-c", script]} if script else {}) | (config or {})
    return TaskRun(name, driver, config, **{"restart": Restart(attempts=0)} | fields)


def assignment(*tasks, **fields):
    id = next(ids)
    uuid = f"{id:08x}-0000-4000-8000-00000000a6e7"
    usual = {"id": id, "uuid": uuid, "job": "job", "group": "group", "tasks": tasks}
    return Assignment(**usual | {"finishes": True, "privileged": True} | fields)


class Wire:
    """Keeps the desired state, repeats it on each connection, and notes all that the agent says."""

    def __init__(self):
        self.wanted, self.stopping, self.statuses = {}, {}, {}
        self.heard, self.tokens = [], []
        self.cluster, self.acknowledging, self.refusal = "one", True, None
        self.socket = None
        self._server = serve(self._talk, "127.0.0.1", 0, process_request=self._admit)
        self.url = f"http://127.0.0.1:{self._server.socket.getsockname()[1]}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self):
        self._server.shutdown()

    def send(self, message):
        wait_for(lambda: self.socket).send(protocol.encode(message))

    def of_type(self, *kinds):
        return [message for message in list(self.heard) if isinstance(message, kinds)]

    def _admit(self, socket, request):
        self.tokens.append(request.headers["Authorization"].removeprefix("Bearer "))
        known = self.tokens[-1] in (JOIN_TOKEN, NODE_TOKEN) and request.path == protocol.PATH
        return None if known else socket.respond(403, "")

    def _talk(self, socket):
        with suppress(ConnectionClosed):
            self.heard.append(protocol.decode_from_executor(socket.recv()))
            joining = JOIN_TOKEN in socket.request.headers["Authorization"]
            welcome = Welcome(self.cluster, NODE_TOKEN if joining else "", heartbeat_s=0.5)
            socket.send(protocol.encode(self.refusal or welcome))
            if self.refusal or joining:
                return
            desired = Desired(tuple(self.wanted.values()), dict(self.stopping), complete=True)
            socket.send(protocol.encode(desired))
            self.socket = socket
            for frame in socket:
                self.heard.append(message := protocol.decode_from_executor(frame))
                if isinstance(message, Report):
                    self._store(socket, message.statuses)
        if self.socket is socket:
            self.socket = None

    def _store(self, socket, statuses):
        for status in statuses:
            self.statuses[status.id] = status
            if status.state.ended:
                self.wanted.pop(status.id, None)
                self.stopping.pop(status.id, None)
        if self.acknowledging:
            socket.send(protocol.encode(Acknowledged({s.id: s.sequence for s in statuses})))


class Agent(Process):
    def __init__(self, folder, *flags, config="", entry="bayplan.cli", podman=None, env=None):
        self.wire, self.data_dir = Wire(), folder / "data"
        engine = f"unix://{podman or folder / 'no-engine.sock'}"
        (folder / "client.hcl").write_text(config or "client {}")
        command = [sys.executable, "-m", entry, "agent", "--server", self.wire.url, *flags]
        command += ["--data-dir", self.data_dir, "--config", folder / "client.hcl"]
        variables = {"DOCKER_HOST": engine, "CONTAINER_HOST": engine, "AGENTS_OWN": "private"}
        variables |= {"BAYPLAN_JOIN_TOKEN": JOIN_TOKEN} | (env or {})
        super().__init__(command, folder / "agent.log", env=clean_environment(**variables))

    def start(self):
        self.wire.socket = None
        super().start()

    def is_ready(self):
        return self.wire.socket is not None

    @property
    def spec(self):
        return self.wire.of_type(Hello, SpecChanged)[-1].spec

    def run(self, *tasks, **fields):
        return self.assign(assignment(*tasks, **fields))

    def assign(self, work):
        self.wire.wanted[work.id] = work
        self.wire.send(Desired(run=(work,)))
        return work

    def cancel(self, work, reason="The job was stopped"):
        self.wire.wanted.pop(work.id, None)
        self.wire.stopping[work.id] = reason
        self.wire.send(Desired(stop={work.id: reason}))

    def until(self, work, condition):
        def met():
            status = self.wire.statuses.get(work.id)
            assert not (status and status.state.ended) or condition(status), status
            return status if status and condition(status) else None

        return wait_for(met, explain=lambda: f"{self.wire.statuses.get(work.id)}\n{self.log}")

    def running(self, work):
        return self.until(work, lambda status: status.state == "running")

    def ended(self, work):
        return self.until(work, lambda status: status.state.ended)

    def output(self, *tasks, **fields):
        """Run the tasks to a good end, and give what "main" printed."""
        work = self.run(*tasks, **fields)
        status = self.ended(work)
        assert status.state == "complete", (status.message, self.read(work, stream="stderr"))
        return self.read(work)

    def ask_log(self, work, task="main", **fields):
        """Returns a function that gives the chunks so far."""
        request = str(next(ids))
        self.wire.send(ReadLog(request, work.id, task, **fields))
        return lambda: [chunk for chunk in self.wire.of_type(LogChunk) if chunk.request == request]

    def read(self, work, task="main", **fields):
        chunks = self.ask_log(work, task, **fields)
        wait_for(lambda: any(chunk.end for chunk in chunks()))
        return b"".join(chunk.data for chunk in chunks()).decode()

    def printed(self, work, text, task="main"):
        explain = lambda: f"{self.wire.statuses.get(work.id)}"  # noqa: E731
        return wait_for(lambda: text in (log := self.read(work, task)) and log, explain=explain)

    def usage(self, work, condition):
        """The first sample of this allocation that meets the condition, with the node's."""
        self.wire.send(protocol.Watch(for_s=90))

        def met():
            samples = (s for s in self.wire.of_type(Sample) if work.id in s.allocations)
            return next((s for s in samples if condition(s.allocations[work.id])), None)

        sample = wait_for(met, explain=lambda: self.wire.of_type(Sample)[-1])
        return sample.allocations[work.id], sample.node


@contextmanager
def running_agent(folder, *flags, **options):
    agent = Agent(folder, *flags, **options)
    try:
        with agent:
            try:
                yield agent
            finally:
                agent.wire.refusal = None
                if agent.process.poll() is not None:
                    agent.start()
                for work in list(agent.wire.wanted.values()):
                    agent.cancel(work)
                wait_for(lambda: not agent.wire.stopping, explain=lambda: agent.log)
            assert "Traceback" not in agent.log, agent.log
    finally:
        agent.wire.close()


def variables(output):
    return dict(line.split("=", 1) for line in output.splitlines() if "=" in line)


def kinds(status, task="main"):
    return [str(event.kind) for event in status.tasks[task].events]
