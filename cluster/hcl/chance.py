"""What `uuidv4` and `bcrypt` draw on. With a seed, a file reads the same a second time."""

import hashlib
import secrets
from collections.abc import Iterator
from itertools import count

Chance = Iterator[bytes]
"""Gives 16 bytes at a time, without end."""


def chance(seed: str = "") -> Chance:
    seed = seed or secrets.token_hex(16)
    for draw in count():
        yield hashlib.sha256(f"{draw} {seed}".encode()).digest()[:16]
