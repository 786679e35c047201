"""The real `nomad` command, pointed at a Bayplan server that a test has started."""

import json
import subprocess
from uuid import uuid4

from tests.support.processes import Process, clean_environment, wait_for


class Command:
    def __init__(self, binary, server, folder, token=None):
        self.binary, self.server, self.folder = binary, server, folder
        token = server.token if token is None else token
        self.env = clean_environment(NOMAD_ADDR=server.url, NOMAD_TOKEN=token, NO_PROXY="*")

    def __call__(self, words, *more, expect=0, input=""):
        """All that it prints, with runs of spaces made one."""
        done = self.run(words, *more, input=input)
        printed = "\n".join(" ".join(n.split()) for n in (done.stdout + done.stderr).splitlines())
        assert done.returncode == expect, printed
        assert "panic" not in printed, printed
        return printed

    def run(self, words, *more, input=""):
        command = [self.binary, *words.split(), *map(str, more)]
        options = {"capture_output": True, "text": True, "timeout": 120}
        return subprocess.run(command, env=self.env, input=input, cwd=self.folder, **options)

    def started(self, words, *more):
        log = self.folder / f"{uuid4().hex}.log"
        return Process([self.binary, *words.split(), *more], log, env=self.env)

    def json(self, words, *more):
        done = self.run(words, "-json", *more)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    def as_role(self, role):
        return self.with_token(self.server.token_for(role))

    def with_token(self, token):
        return Command(self.binary, self.server, self.folder, token)

    def get(self, path, **query):
        return self.server.http.get(f"/v1/{path}", params=query).raise_for_status().json()

    def stop_everything(self):
        for job in self.get("jobs", namespace="*"):
            where = {"namespace": job["Namespace"]}
            self.server.http.delete(f"/v1/job/{job['ID']}", params=where).raise_for_status()
        live = 'ClientStatus == "running" or ClientStatus == "pending"'
        wait_for(lambda: not self.get("allocations", namespace="*", filter=live))

    def allocations(self, job, count=1, status="running", **query):
        """The job's allocations in that status, once there are so many."""

        def found():
            rows = self.get(f"job/{job}/allocations", **query)
            rows = [row for row in rows if row["ClientStatus"] == status]
            return len(rows) == count and rows

        return wait_for(found, explain=lambda: self.get(f"job/{job}/allocations", **query))
