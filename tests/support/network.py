"""Keeps the tests that add a network interface apart from those that use Chromium.

Chromium drops its connections whenever the machine's interfaces change.
"""

import fcntl
import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

LOCKS = Path(tempfile.gettempdir(), f"bayplan-tests-network-{os.getuid()}")


@contextmanager
def _holding(mode):
    LOCKS.mkdir(exist_ok=True)
    with (LOCKS / "network").open("w") as network:
        with (LOCKS / "queue").open("w") as queue:  # Or sharers could keep the others out for ever.
            fcntl.flock(queue, fcntl.LOCK_EX)
            fcntl.flock(network, mode)
        yield


@pytest.fixture
def steady_network():
    with _holding(fcntl.LOCK_SH):
        yield


@pytest.fixture
def changing_network():
    with _holding(fcntl.LOCK_EX):
        yield
