"""Keeping tokens out of the log."""

import logging
import re

_TOKEN = re.compile(r"\b(bp_[a-z]+_)[\w-]+")


class MaskTokens(logging.Filter):
    """Django logs the path of a request that fails, and a login link's path is a secret."""

    def filter(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = _TOKEN.sub(r"\1********", record.getMessage()), ()
        vars(record).pop("request", None)
        return True
