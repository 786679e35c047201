"""The four kinds of resource that a node, or the whole cluster, can offer."""

from enum import StrEnum
from ipaddress import IPv4Address, IPv6Address, ip_address

from cluster.resources.intervals import Intervals
from cluster.resources.units import show_mib, show_thousandths
from cluster.value import Value

# Built-in resources. They are counted in whole units; a custom quantity is counted in thousandths.
CPU = "cpu"  # MHz
MEMORY = "memory"  # MiB
DISK = "disk"  # MiB
MBITS = "mbits"  # Mbit/s
CORES = "cores"
PORTS = "ports"  # On the node's own address. Another address has "ports:NETWORK".

WHOLE_CARD = 1000  # thousandths


def is_built_in(name: str) -> bool:
    return name.partition(":")[0] in (CPU, MEMORY, DISK, MBITS, CORES, PORTS)


class Quantity(Value, frozen=True, tag="quantity", tag_field="kind"):
    """An amount, of which a task takes a part."""

    amount: int
    reserved: int = 0
    unit: str = ""  # Of a custom scalar, as it was declared.

    @property
    def usable(self) -> int:
        return max(0, self.amount - self.reserved)

    def show(self, name: str, amount: int) -> str:
        if name in (MEMORY, DISK):
            return show_mib(amount)
        if name in (CPU, MBITS):
            return f"{amount} {'MHz' if name == CPU else 'Mbps'}"
        return show_thousandths(amount, self.unit)


class Notation(StrEnum):
    """How the integers of an `Items` resource are written."""

    RANGE = "range"
    IPV4 = "ipv4"
    IPV6 = "ipv6"
    SET = "set"


class Items(Value, frozen=True, tag="items", tag_field="kind"):
    """Distinct values, each with one holder at a time.

    Every item is an integer. For a set it is an opaque id, which stays with its member when
    the set is edited, and `members` gives the text.
    """

    values: Intervals
    notation: Notation = Notation.RANGE
    reserved: Intervals = Intervals()
    automatic: Intervals | None = None  # Where unnamed items come from, if not from all.
    members: dict[int, str] = {}
    secret: bool = False
    retired: dict[str, int] = {}  # The ids of former members, by the digest of their text.

    @property
    def usable(self) -> Intervals:
        return self.values - self.reserved if self.reserved else self.values

    def show(self, item: int) -> str:
        """The item as anyone may see it."""
        return mask(item) if self.secret else self.reveal(item)

    def reveal(self, item: int) -> str:
        """The item as the task that holds it sees it."""
        match self.notation:
            case Notation.SET:
                return self.members.get(item, mask(item))
            case Notation.IPV4:
                return str(IPv4Address(item))
            case Notation.IPV6:
                return str(IPv6Address(item))
        return str(item)

    def find(self, text: str) -> int | None:
        """The item that a job names with `text`. A secret cannot be named."""
        if self.notation is Notation.SET:
            named = (item for item, member in self.members.items() if member == text)
            return None if self.secret else next(named, None)
        try:
            return int(text if self.notation is Notation.RANGE else ip_address(text))
        except ValueError:
            return None


def mask(item: int) -> str:
    """What stands for a secret item. It carries the item's id, so saving it keeps the value."""
    return f"********#{item}"


class Choice(Value, frozen=True, tag="choice", tag_field="kind"):
    """Named options that are never used up. A task names one and is told its value."""

    options: dict[str, str]


class Device(Value, frozen=True):
    """One card. It is held whole or shared, never both."""

    id: str
    vendor: str
    type: str
    model: str
    memory_mib: int = 0
    attributes: dict[str, str] = {}  # With units where they have one: "300 W".
    healthy: bool = True

    @property
    def name(self) -> str:
        return f"{self.vendor}/{self.type}/{self.model}"


Resource = Quantity | Items | Choice
