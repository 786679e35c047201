"""A client's copy of the map."""


class Replica:
    def __init__(self, whole):
        self.nodes, self.allocations = {}, {}
        self._put(whole)

    def take(self, delta):
        assert (delta["type"], delta["since"]) == ("delta", self.revision)
        for name in delta["removed_nodes"]:
            self.nodes.pop(name, None)
        for id in delta["removed_allocations"]:
            self.allocations.pop(id, None)
        self._put(delta["changed"])

    def states(self, job):
        return [row["state"] for row in self.allocations.values() if row["job"] == job]

    def _put(self, part):
        self.revision = part["revision"]
        self.nodes |= {row["name"]: row for row in _rows(part["nodes"])}
        for row in _rows(part["allocations"]):
            row["cards"] = [[self._card(row, card), *share] for card, *share in row["cards"]]
            self.allocations[row["id"]] = row | part["groups"][row["group"]]

    def _card(self, allocation, card):
        return card if isinstance(card, str) else self.nodes[allocation["node"]]["cards"][card][0]

    def __eq__(self, other):
        return vars(self) == vars(other)

    def __repr__(self):
        return repr(vars(self))


def _rows(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
