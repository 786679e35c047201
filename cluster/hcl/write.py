"""Values as HCL that reads back the same."""

import json
import re

from cluster.hcl.values import to_text

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")
_CONTROL = {code: f"\\u{code:04x}" for code in (*range(32), *range(127, 160))} | {
    ord(character): json.dumps(character)[1:-1] for character in '\n\r\t"\\'
}


def is_name(text: str) -> bool:
    """Whether it can stand without quotes as the name of an attribute."""
    return bool(_NAME.fullmatch(text)) and text != "for"


def quote(text: str) -> str:
    escaped = text.translate(_CONTROL).replace("${", "$${").replace("%{", "%%{")
    return f'"{escaped}"'


def write_value(value: object) -> str:
    match value:
        case None:
            return "null"
        case str():
            return quote(value)
        case list() | tuple():
            return f"[{', '.join(map(write_value, value))}]"
        case dict():
            pairs = (
                f"{key if is_name(key) else quote(key)} = {write_value(item)}"
                for key, item in value.items()
            )
            return f"{{ {', '.join(pairs)} }}" if value else "{}"
    return to_text(value)
