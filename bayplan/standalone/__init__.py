"""`bayplan up`: the whole of Bayplan in one process."""
