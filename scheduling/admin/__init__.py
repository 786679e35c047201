"""The Django admin. It changes nothing itself: every edit goes through `scheduling.actions`."""

from scheduling.admin import cluster, nodes, work

__all__ = ["cluster", "nodes", "work"]
