"""Regular expressions from users. RE2 searches in linear time, whatever the pattern."""

from functools import lru_cache
from typing import Any

import re2

MAX_PATTERN = 4096
_MAX_MEMORY = 1 << 20


@lru_cache(maxsize=256)
def compile_pattern(text: str) -> Any:
    if len(text) > MAX_PATTERN:
        raise ValueError(f"a regular expression is at most {MAX_PATTERN:,} characters")
    options = re2.Options()
    options.log_errors, options.max_mem = False, _MAX_MEMORY
    try:
        return re2.compile(text, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise ValueError(f"not a valid regular expression: {cause}") from None
