#!/usr/bin/env python
"""Django's management commands, on the same database as `bayplan up`."""

import sys

from bayplan.manage import manage

if __name__ == "__main__":
    manage(sys.argv)
