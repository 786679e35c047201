"""The functions that Nomad offers in job files. `try`, `can` and `convert` are expressions."""

from cluster.hcl.functions import collections, encoding, files, formats, networks, numbers, text
from cluster.hcl.functions.registry import FUNCTIONS, Context, call

__all__ = [
    "FUNCTIONS",
    "Context",
    "call",
    "collections",
    "encoding",
    "files",
    "formats",
    "networks",
    "numbers",
    "text",
]
