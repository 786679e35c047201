"""Client configs, cluster files, Mesos strings and edits, read into what a node offers."""

from cluster.nodespec.config import ClientConfig, books_cards, capacity, configured
from cluster.nodespec.devices import DeviceGroup
from cluster.nodespec.edits import NodeEdits, NodeForm, edited, edits_from, masked, node_form
from cluster.nodespec.mesos import with_mesos

__all__ = [
    "ClientConfig",
    "DeviceGroup",
    "NodeEdits",
    "NodeForm",
    "books_cards",
    "capacity",
    "configured",
    "edited",
    "edits_from",
    "masked",
    "node_form",
    "with_mesos",
]
