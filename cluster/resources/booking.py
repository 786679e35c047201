"""What one allocation holds."""

from cluster.resources.intervals import Intervals
from cluster.value import Value


class HeldItems(Value, frozen=True):
    resource: str
    items: Intervals
    task: str = ""  # Empty for the ports of a group's network.
    label: str = ""  # A port's label.


class HeldCard(Value, frozen=True):
    id: str
    type: str  # "gpu"
    task: str
    whole: bool
    memory_mib: int  # For a whole card, all of it.
    thousandths: int


class Booking(Value, frozen=True, omit_defaults=True):
    """A name that the cluster declares is held cluster-wide; any other is held on the node."""

    amounts: dict[str, int] = {}
    items: tuple[HeldItems, ...] = ()
    cards: tuple[HeldCard, ...] = ()
    burst_mib: int = 0  # How far `memory_max` exceeds `memory`. It is scored, never counted.
