"""Functions that encode, decode and hash."""

import base64
import csv
import hashlib
import io
import json
import re
import uuid
from datetime import date
from decimal import Decimal
from functools import partial
from typing import Any
from urllib.parse import quote_plus

from cluster.hcl.functions.registry import Context, anything, function
from cluster.hcl.json import read_json
from cluster.hcl.limits import MAX_DEPTH
from cluster.hcl.values import to_integer, to_number, to_text
from cluster.problems import InvalidInput

_HTML_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "<>&\u2028\u2029"}
_NAMESPACES = {
    "dns": uuid.NAMESPACE_DNS,
    "url": uuid.NAMESPACE_URL,
    "oid": uuid.NAMESPACE_OID,
    "x500": uuid.NAMESPACE_X500,
}
_YAML_NUMBER = re.compile(
    r"(0o[0-7]++|0x[0-9a-fA-F]++)|[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d+)?", re.A
)
_RSA_STEPS = 50_000


def _hash(algorithm: str, text: str) -> str:
    return hashlib.new(algorithm, text.encode(), usedforsecurity=False).hexdigest()


for _algorithm in ("md5", "sha1", "sha256", "sha512"):
    function(_algorithm, to_text)(partial(_hash, _algorithm))
function("urlencode", to_text)(quote_plus)
function("base64encode", to_text)(lambda text: base64.b64encode(text.encode()).decode())
function("base64decode", to_text)(lambda text: _from_base64(text).decode())


def _from_base64(text: str) -> bytes:
    return base64.b64decode(re.sub("[\r\n]", "", text), validate=True)


@function("uuidv4", context=True)
def _uuidv4(context: Context) -> str:
    return str(uuid.UUID(bytes=next(context.chance), version=4))


@function("uuidv5", to_text, to_text)
def _uuidv5(namespace: str, name: str) -> str:
    return str(uuid.uuid5(_NAMESPACES.get(namespace) or uuid.UUID(namespace), name))


@function("bcrypt", to_text, rest=to_integer, context=True)
def _bcrypt(context: Context, text: str, cost: int = 10, *extra: int) -> str:
    import bcrypt

    if extra or cost > 31:
        raise ValueError("it takes a string and at most one cost, up to 31")
    cost = cost if cost >= 4 else 10
    context.budget.spend(32 * 2**cost)
    # Its salt is 22 digits of base 64, of which the last has two bits. "." stands for zero.
    salt = base64.b64encode(next(context.chance), altchars=b"./")[:21] + b"."
    return bcrypt.hashpw(text.encode(), b"$2a$%02d$%s" % (cost, salt)).decode()


@function("rsadecrypt", to_text, to_text, context=True)
def _rsadecrypt(context: Context, secret: str, pem: str) -> str:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric import padding, rsa
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    context.budget.spend(_RSA_STEPS * max(1, len(pem) // 1600) ** 3)
    try:
        key = load_pem_private_key(pem.encode(), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, rsa.RSAPrivateKey):
        raise ValueError("the key is not an unencrypted RSA key in PEM form")
    return key.decrypt(_from_base64(secret), padding.PKCS1v15()).decode()


@function("jsonencode", anything)
def jsonencode(value: Any) -> str:
    """As Go writes it: sorted, with no spaces, exact numbers and no character that HTML reads."""
    match value:
        case list():
            return f"[{','.join(map(jsonencode, value))}]"
        case dict():
            pairs = (f"{jsonencode(key)}:{jsonencode(value[key])}" for key in sorted(value))
            return f"{{{','.join(pairs)}}}"
        case Decimal():
            return to_text(value)
    return json.dumps(value, ensure_ascii=False).translate(_HTML_ESCAPES)


@function("jsondecode", to_text, context=True)
def _jsondecode(context: Context, text: str) -> Any:
    context.budget.spend(len(text) // 4)
    try:
        return read_json(text, parse_float=to_number)
    except InvalidInput as error:
        raise ValueError(str(error)) from None


@function("csvdecode", to_text, context=True)
def _csvdecode(context: Context, text: str) -> list[dict[str, str]]:
    context.budget.spend(text.count(",") + text.count("\n"))
    try:
        rows = list(filter(None, csv.reader(io.StringIO(text, newline=""), strict=True)))
    except csv.Error as error:
        raise ValueError(str(error)) from None
    if not rows or len(set(rows[0])) < len(rows[0]):
        raise ValueError("the first row must name each column once")
    if any(len(row) != len(rows[0]) for row in rows):
        raise ValueError(f"every row must have {len(rows[0])} fields")
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


@function("yamldecode", to_text, context=True)
def _yamldecode(context: Context, text: str) -> Any:
    import yaml

    def convert(node: Any, depth: int) -> Any:
        context.budget.spend(1)  # An alias is counted each time that it is used.
        if depth > MAX_DEPTH:
            raise ValueError(f"the value is nested more than {MAX_DEPTH} deep, or holds itself")
        if isinstance(node, yaml.SequenceNode):
            return [convert(item, depth + 1) for item in node.value]
        if isinstance(node, yaml.ScalarNode):
            return _yaml_scalar(node, loader)
        merged: dict[str, Any] = {}
        for key, item in node.value:
            value = convert(item, depth + 1)
            if key.tag.endswith(":merge") and isinstance(value, dict):
                merged |= value
            else:
                merged[to_text(convert(key, depth + 1))] = value
        return merged

    context.budget.spend(len(text))
    try:
        loader = yaml.SafeLoader(text)
        root = loader.get_single_node()
        return None if root is None else convert(root, 0)
    except (yaml.YAMLError, LookupError, AttributeError) as error:
        raise ValueError(f"this is not valid YAML: {error}") from None


def _yaml_scalar(node: Any, loader: Any) -> Any:
    if not node.style and node.value in ("y", "Y", "n", "N"):
        return node.value in "yY"
    # Numbers are YAML 1.2's, as in Nomad. So a port mapping such as 80:22 stays text.
    is_number = node.tag.endswith((":int", ":float"))
    if (is_number or not node.style) and (number := _YAML_NUMBER.fullmatch(node.value)):
        return to_number(int(node.value, 0) if number[1] else node.value)
    if is_number:
        return node.value
    value = loader.construct_object(node)
    if isinstance(value, date):
        written = value.isoformat().removesuffix("+00:00").partition("T")
        zone = "" if re.search("[-+]", written[2]) else "Z"
        return f"{written[0]}T{written[2] or '00:00:00'}{zone}"
    return value if isinstance(value, bool | None) else node.value


@function("yamlencode", anything, context=True)
def _yamlencode(context: Context, value: Any) -> str:
    import yaml

    def node_of(value: Any) -> yaml.Node:
        context.budget.spend(10 + len(value) // 2 if isinstance(value, str) else 10)
        if isinstance(value, list):
            return yaml.SequenceNode("tag:yaml.org,2002:seq", list(map(node_of, value)))
        if isinstance(value, dict):
            pairs = [(node_of(key), node_of(value[key])) for key in sorted(value)]
            return yaml.MappingNode("tag:yaml.org,2002:map", pairs)
        if isinstance(value, str):
            return yaml.ScalarNode(
                "tag:yaml.org,2002:str", value, style="|" if "\n" in value else '"'
            )
        kind = {type(None): "null", bool: "bool", int: "int"}.get(type(value), "float")
        return yaml.ScalarNode(f"tag:yaml.org,2002:{kind}", jsonencode(value))

    return str(yaml.serialize(node_of(value), Dumper=yaml.SafeDumper, allow_unicode=True))
