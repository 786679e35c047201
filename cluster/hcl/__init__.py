"""HCL text to blocks, attributes and values that know where they were written."""

from cluster.hcl.blocks import Attribute, Block, Record, place_of
from cluster.hcl.expressions import Files
from cluster.hcl.json import is_json, read_json
from cluster.hcl.reader import read_hcl, refusal
from cluster.hcl.schema import (
    ANY,
    BOOL,
    INTEGER,
    NUMBER,
    TEXT,
    TEXT_MAP,
    TEXTS,
    Attr,
    Kind,
    Nested,
    Schema,
    as_map,
    decode,
    list_of,
    map_of,
    one_of,
)

__all__ = [
    "ANY",
    "BOOL",
    "INTEGER",
    "NUMBER",
    "TEXT",
    "TEXTS",
    "TEXT_MAP",
    "Attr",
    "Attribute",
    "Block",
    "Files",
    "Kind",
    "Nested",
    "Record",
    "Schema",
    "as_map",
    "decode",
    "is_json",
    "list_of",
    "map_of",
    "one_of",
    "place_of",
    "read_hcl",
    "read_json",
    "refusal",
]
