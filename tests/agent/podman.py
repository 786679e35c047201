"""A Podman service with a store of its own, which holds one image built from busybox."""

import os
import shutil
import subprocess
import tarfile
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.needs import missing, program
from tests.support.processes import Process

IMAGE = "localhost/busybox:test"
SETTINGS = """
[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
"""
REGISTRIES = '[[registry]]\nlocation = "127.0.0.1"\ninsecure = true\n'


class Podman(Process):
    def __init__(self, folder, short):
        self.socket = short / "podman.sock"
        (folder / "containers.conf").write_text(SETTINGS)
        (folder / "registries.conf").write_text(REGISTRIES)
        self.folder = folder
        self.env = os.environ | {
            "CONTAINERS_CONF": str(folder / "containers.conf"),
            "CONTAINERS_REGISTRIES_CONF": str(folder / "registries.conf"),
        }
        self.base = [program("podman"), "--storage-driver=vfs", f"--root={folder}/store"]
        self.base += [f"--runroot={short}/run", f"--tmpdir={short}/tmp"]
        command = [*self.base, "system", "service", "--time=0", f"unix://{self.socket}"]
        # Podman leaves a file in its working folder when a container runs out of memory.
        super().__init__(command, folder / "podman.log", env=self.env, cwd=folder)

    def start(self):
        self.socket.unlink(missing_ok=True)
        super().start()

    def is_ready(self):
        return self.socket.exists()

    def cli(self, *words):
        done = subprocess.run([*self.base, *words], env=self.env, capture_output=True, text=True)
        assert not done.returncode, done.stderr
        return done.stdout


@contextmanager
def running_podman(folder):
    if os.geteuid():
        missing("the tests run Podman as root")
    busybox = program("busybox")
    program("runc")
    with tarfile.open(folder / "image.tar", "w") as image:
        image.add(busybox, "bin/busybox")
        for name in set(subprocess.check_output([busybox, "--list"], text=True).split()):
            link = tarfile.TarInfo(f"bin/{name}")
            link.type, link.linkname = tarfile.SYMTYPE, "busybox"
            if name != "busybox":
                image.addfile(link)
    short = Path(tempfile.mkdtemp(prefix="podman-"))  # A socket's path must be.
    podman = Podman(folder, short)
    try:
        as_cuda_images_do = "--change=ENV NVIDIA_VISIBLE_DEVICES=all"
        podman.cli("import", as_cuda_images_do, str(folder / "image.tar"), IMAGE)
        with podman:
            yield podman
    finally:
        podman.cli("rm", "--all", "--force", "--time=0")
        shutil.rmtree(short, ignore_errors=True)
