"""What `uuidv4` and `bcrypt` draw on. With a seed, a file reads the same a second time."""

import hashlib
import uuid
from collections.abc import Iterator
from itertools import count

Chance = Iterator[bytes]
"""Gives 16 bytes at a time, without end."""


def chance(seed: str = "") -> Chance:
    seed = seed or uuid.uuid4().hex
    for draw in count():
        yield hashlib.sha256(f"{draw} {seed}".encode()).digest()[:16]
