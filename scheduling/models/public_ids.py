"""UUID-shaped ids that are made from integer keys, and so need no column and no index.

The first eight digits are the key's low 32 bits, shuffled reversibly so that neighbours look
unalike. The next four are its high bits, and the rest is a hash of the key.
"""

from hashlib import blake2b
from string import hexdigits
from typing import TypeVar

from django.db.models import F, Max, Model, QuerySet
from django.db.models.lookups import Range

M = TypeVar("M", bound=Model)

_LOW = 1 << 32
_SHUFFLE = 0x5BD1E995  # Odd, so it has an inverse. Below 2**31, so that SQL can multiply by it.
_UNSHUFFLE = pow(_SHUFFLE, -1, _LOW)


def public_id(key: int) -> str:
    high, low = divmod(key, _LOW)
    head = low * _SHUFFLE % _LOW
    tail = blake2b(key.to_bytes(8), digest_size=10).hexdigest()
    return f"{head:08x}-{high ^ (head & 0xFFFF):04x}-{tail[:4]}-{tail[4:8]}-{tail[8:]}"


def with_prefix(rows: QuerySet[M], prefix: str) -> QuerySet[M]:
    """The rows whose public id starts with `prefix`. Eight digits or more need no scan."""
    prefix = prefix.lower()
    head = prefix[:8]
    if not set(head) <= set(hexdigits):
        return rows.none()
    if len(head) < 8:
        span = int(head.ljust(8, "0"), 16), int(head.ljust(8, "f"), 16)
        return rows.filter(Range(F("pk") % _LOW * _SHUFFLE % _LOW, span))
    last = rows.model._default_manager.aggregate(last=Max("pk"))["last"] or 0
    keys = range(int(head, 16) * _UNSHUFFLE % _LOW, last + 1, _LOW)
    return rows.filter(pk__in=[key for key in keys if public_id(key).startswith(prefix)])
