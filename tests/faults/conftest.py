import subprocess

import pytest

from tests.support.needs import missing, program


@pytest.fixture
def small_disk(tmp_path):
    """Where `running_up(tmp_path)` keeps its data: 64 MiB that can really be filled."""
    disk = tmp_path / "data"
    disk.mkdir()
    mount = [program("mount"), "-t", "tmpfs", "-o", "size=64m,mode=700", "tmpfs", disk]
    mounted = subprocess.run(mount, capture_output=True, text=True)
    if mounted.returncode:
        missing(f"a tmpfs cannot be mounted: {mounted.stderr}")
    yield disk
    subprocess.run([program("umount"), "--lazy", disk], check=True)
