"""What a node that fails a rule has instead, in words that nodes which are alike can share."""

from typing import NamedTuple

from cluster.words import listed

_PLURALS = {"is": "are", "has": "have", "offers": "offer", "(it has": "(they have"}


class Finding(NamedTuple):
    """The words around the names."""

    before: str = ""
    verb: str = ""
    after: str = ""

    def about(self, *names: str) -> str:
        verb = self.verb if len(names) == 1 else _PLURALS.get(self.verb, self.verb)
        return " ".join(filter(None, (self.before, listed(names), verb, self.after)))
