"""Client configs, cluster files, Mesos strings and edits, read into what a node offers."""

from cluster.nodespec.client import read_client
from cluster.nodespec.cluster_file import json_form, read_cluster
from cluster.nodespec.config import ClientConfig, books_cards, capacity, configured
from cluster.nodespec.devices import DeviceGroup
from cluster.nodespec.edits import NodeEdits, NodeForm, edited, edits_from, masked, node_form
from cluster.nodespec.mesos import with_mesos
from cluster.nodespec.writer import write_cluster, write_cluster_json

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
    "json_form",
    "masked",
    "node_form",
    "read_client",
    "read_cluster",
    "with_mesos",
    "write_cluster",
    "write_cluster_json",
]
