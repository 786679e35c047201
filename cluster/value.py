"""The base of Bayplan's plain values."""

from msgspec import Struct


class Value(Struct, frozen=True, gc=False):
    """An immutable record that is checked when decoded, and has one JSON form.

    The same class is what the engine reads, the database stores and the API describes.
    It can be part of no cycle, so the garbage collector need not track it.
    """
