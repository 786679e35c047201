"""Python's own settings, for a process that serves or works for months."""

import gc
import sys


def tune() -> None:
    """Call this once the application is imported."""
    sys.setswitchinterval(0.0005)  # Requests stay quick while another thread plans.
    gc.freeze()
    # A batch makes thousands of objects that all die with it, and hardly any cycles. At the
    # default of 700, they would be traced again and again, and the whole snapshot with them.
    gc.set_threshold(100_000)
