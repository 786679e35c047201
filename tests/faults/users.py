"""People who change their jobs through any web process, and retry until they have an answer."""

import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

import httpx

from tests.faults.fleet import POOL

PATIENCE_S = 180
SERVICES = 3  # Of each user.
CARD = 'device "nvidia/gpu" {}'
ASKS = [CARD, CARD, 'device "nvidia/gpu" { share = 0.5 }', "slot = 1", "address = 1", ""]
PORT = 'network {\nport "http" { static = 80 }\n}'


def job_text(name, random, *, job="", group="", ticket=""):
    licences = random.choice([0, 0, 1, 2])
    return f"""
    job "{name}" {{
      node_pool = "{POOL}"
      {job}
      group "main" {{
        {group}
        task "main" {{
          driver = "docker"
          config {{ image = "app:{ticket or 1}" }}
          env {{ LICENCES = "{licences}" }}
          resources {{
            memory = {random.choice([256, 512, 1024])}
            {f"licence = {licences}" if licences else ""}
            {random.choice(ASKS)}
          }}
        }}
      }}
    }}"""


@dataclass
class Acknowledged:
    """What a user has been told of one of their services."""

    version: int = -1
    count: int = 0
    stopped: bool = True
    submits: int = 0


class User:
    """Nobody else touches this user's jobs, so each answer can be foretold."""

    def __init__(self, name, random, http, urls):
        self.name, self.random, self.http, self.urls = name, random, http, urls
        self.services = {f"{name}-service-{n}": Acknowledged() for n in range(SERVICES)}
        self.templates = [f"{name}-batch-{n}" for n in range(2)]
        self.children = {}  # By ticket.
        self.violations, self.counts = [], Counter()
        self._keyed = []

    def prepare(self):
        batch = 'type = "batch"\npriority = 90\nparameterized { meta_required = ["ticket"] }'
        for name in self.templates:
            self.send_once("jobs", {"source": job_text(name, self.random, job=batch)})

    def act(self):
        name, service = self.random.choice(list(self.services.items()))
        actions = [self.submit, self.submit, self.dispatch, self.dispatch, self.repeat]
        if not service.stopped:
            actions += [self.stop, self.scale, self.scale]
        action = self.random.choice(actions)
        action(name, service)
        self.counts[action.__name__] += 1

    def submit(self, name, service):
        count = self.random.randint(1, 3)
        update = self.random.choice(["max_parallel = 1", "max_parallel = 0"])
        source = job_text(
            name,
            self.random,
            job=f"priority = {self.random.choice([20, 50])}",
            group=f"count = {count}\nupdate {{ {update} }}\n{self.random.choice(['', '', PORT])}",
            ticket=self._ticket(),
        )
        self._expect(name, service.version + 1, self.send_once("jobs", {"source": source}))
        service.count, service.stopped = count, False
        service.submits += 1

    def scale(self, name, service):
        count = self.random.choice([n for n in (1, 2, 3, 4) if n != service.count])
        reply = self.send(f"jobs/{name}/-/scale", {"group": "main", "count": count})
        self._expect(name, service.version + 1, reply["submitted"])
        service.count = count

    def stop(self, name, service):
        self._expect(name, service.version, self.send(f"jobs/{name}/-/stop", {})["submitted"])
        service.stopped = True

    def dispatch(self, *_):
        ticket, template = self._ticket(), self.random.choice(self.templates)
        reply = self.send_once(f"jobs/{template}/-/dispatch", {"meta": {"ticket": ticket}})
        self.children[ticket] = reply["job"]

    def repeat(self, *_):
        """An old request arrives again, long after others have followed it."""
        *request, first = self.random.choice(self._keyed)
        if (again := self.send(*request)) != first:
            self.violations.append(f"a repeat was answered {again}, and not {first}")

    def send_once(self, path, body):
        request = path, body, {"Idempotency-Key": self._ticket()}
        reply = self.send(*request)
        self._keyed.append((*request, reply))
        return reply

    def send(self, path, body, headers=None):
        deadline, first = time.monotonic() + PATIENCE_S, self.random.randrange(len(self.urls))
        urls = self.urls[first:] + self.urls[:first]
        while time.monotonic() < deadline:
            for url in urls:
                with suppress(httpx.TransportError):
                    reply = self.http.post(f"{url}/api/{path}", json=body, headers=headers)
                    if reply.is_success:
                        return reply.json()
                    self.counts[reply.status_code] += 1
                    if reply.status_code != 503:
                        self.violations.append(f"{path}: {reply.status_code} {reply.text}")
                self.counts["retry"] += 1
            time.sleep(0.1)
        raise TimeoutError(f"{path} was not accepted in {PATIENCE_S} s: {self.violations[-1:]}")

    def _ticket(self):
        return f"{self.name}-{len(self._keyed)}"

    def _expect(self, name, version, reply):
        if reply["version"] != version:
            self.violations.append(f"{name} is at version {reply['version']}, and not {version}")
        self.services[name].version = reply["version"]
