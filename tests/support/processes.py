"""Starting, awaiting and ending real processes."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path


def wait_for(condition, timeout=90, explain=lambda: ""):
    """The first true value that `condition()` gives."""
    deadline, pause = time.monotonic() + timeout, 0.02
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {timeout} s\n{explain()}"
        time.sleep(pause := min(pause * 1.5, 0.25))
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def clean_environment(**variables):
    """This environment, without what would point Bayplan at someone's real installation."""
    ours = ("BAYPLAN_", "DJANGO_", "NOMAD_", "CELERY_", "DATABASE_URL", "REDIS_URL")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return {**kept, "PATH": path, **variables}


class Process:
    """A command in a process group of its own, with its output in a file. It can be restarted."""

    stop_signal = signal.SIGTERM

    def __init__(self, command, log_path, **options):
        self.command, self.log_path, self.options = (
            [str(part) for part in command],
            log_path,
            options,
        )
        self.process = None

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.stop()

    @property
    def log(self):
        """All that it has printed since it was last started."""
        return self.log_path.read_text(errors="replace")

    def is_ready(self):
        return True

    def start(self):
        with self.log_path.open("wb") as output:
            self.process = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                **self.options,
            )

        def ready():
            assert self.process.poll() is None, f"{self.command} ended:\n{self.log}"
            return self.is_ready()

        wait_for(ready, timeout=180, explain=lambda: self.log)

    def stop(self):
        """Ask it to end, and return its exit code."""
        self.process.send_signal(self.stop_signal)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(30)
        self.kill()
        return self.process.returncode

    def kill(self):
        if self.process and self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
