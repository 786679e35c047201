"""The nodes of one file, checked against each other as they are read."""

from collections.abc import Iterable

from cluster.nodespec.devices import DeviceGroup
from cluster.nodespec.spec import NodeSpec
from cluster.resources.declaration import disagreement
from cluster.resources.kinds import Resource, is_built_in

MAX_NODES = 100_000
MAX_ALL_DEVICES = 1_000_000
MAX_ALL_ATTRIBUTES = 5_000_000


class Roster:
    def __init__(self, cluster_wide: dict[str, Resource], max_nodes: int) -> None:
        self.nodes: dict[str, NodeSpec] = {}
        self._cluster_wide, self._max_nodes = cluster_wide, max_nodes
        self._first_declared: dict[str, tuple[str, Resource]] = {}
        self._noticed: dict[str, list[str]] = {}
        self._devices = self._attributes = 0

    def make_room(self, model: NodeSpec, count: int, devices: Iterable[DeviceGroup]) -> None:
        """Refuse what is over a limit before it is built."""
        self._devices += count * sum(max(1, group.size) for group in devices)
        self._attributes += count * (len(model.attributes) + len(model.networks))
        for what, total, limit in (
            ("nodes", len(self.nodes) + count, self._max_nodes),
            ("devices", self._devices, MAX_ALL_DEVICES),
            ("attributes", self._attributes, MAX_ALL_ATTRIBUTES),
        ):
            if total > limit:
                raise ValueError(f"a cluster file can describe at most {limit:,} {what}")

    def agree(self, node: str, name: str, resource: Resource) -> None:
        """A resource's name must mean the same wherever it is declared."""
        if is_built_in(name):
            return
        if name in self._cluster_wide:
            raise ValueError(f'resource "{name}" is also declared for the whole cluster; keep one')
        first_node, first = self._first_declared.setdefault(name, (node, resource))
        if cause := disagreement(name, resource, first, f'on node "{first_node}"'):
            raise ValueError(cause)

    def add(self, spec: NodeSpec) -> None:
        if self.nodes.setdefault(spec.name, spec) is not spec:
            raise ValueError(f'two nodes are named "{spec.name}"')

    def notice(self, node: str, notices: Iterable[str]) -> None:
        for notice in notices:
            self._noticed.setdefault(notice, []).append(node)

    @property
    def notices(self) -> tuple[str, ...]:
        return tuple(
            f'node "{first}"{f" and {len(rest)} more" if rest else ""}: {notice}'
            for notice, (first, *rest) in self._noticed.items()
        )
