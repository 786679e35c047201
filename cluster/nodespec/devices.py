"""Devices as they are declared: several alike in one block."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from itertools import count, groupby, islice

from msgspec.structs import replace

from cluster.problems import InvalidInput, Place, Problem
from cluster.resources.declaration import built_in_amount
from cluster.resources.kinds import MEMORY, Device
from cluster.resources.units import parse_amount, show_mib
from cluster.value import Value

GPU = "gpu"  # As a device's type, and as the custom resource that stands in for such devices.
MAX_DEVICES = 1024  # On one node.


class DeviceGroup(Value, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Ids are made up for as many of `count` as `ids` leaves unnamed."""

    name: str  # "vendor/type/model"
    count: int | None = None
    ids: tuple[str, ...] = ()
    memory: str | int | None = None  # Of each. A bare number is MiB.
    attributes: dict[str, str] = {}
    healthy: bool = True

    @property
    def type(self) -> str:
        return self.name.partition("/")[2].partition("/")[0]

    @property
    def size(self) -> int:
        return (len(self.ids) or 1) if self.count is None else self.count


def check_group(group: DeviceGroup, place: Place = Place()) -> None:
    try:
        _pattern(group)
    except ValueError as error:
        raise InvalidInput(Problem(f'device "{group.name}": {error}', place)) from None


def devices_of(
    node: str, groups: Iterable[DeviceGroup], beside: tuple[Device, ...] = ()
) -> tuple[Device, ...]:
    """`beside`, then the devices of `groups`. Raises ValueError with a message for the user."""
    groups = list(groups)
    if len(beside) + sum(group.size for group in groups) > MAX_DEVICES:
        raise ValueError(f"a node can have at most {MAX_DEVICES:,} devices")
    taken = Counter([*(device.id for device in beside), *(i for g in groups for i in g.ids)])
    if repeated := [id for id, times in taken.items() if times > 1]:
        raise ValueError(f'two devices overlap: both have the id "{repeated[0]}"')
    devices, numbers = list(beside), defaultdict[str, Iterator[int]](count)
    for group in groups:
        pattern = _pattern(group)
        fresh = (_made_up_id(node, pattern.type, number) for number in numbers[pattern.type])
        made_up = list(islice((i for i in fresh if i not in taken), group.size - len(group.ids)))
        taken.update(made_up)
        devices += [replace(pattern, id=id) for id in (*group.ids, *made_up)]
    return tuple(devices)


def groups_of(devices: Iterable[Device]) -> tuple[DeviceGroup, ...]:
    """The inverse of `devices_of`."""
    groups = []
    for pattern, alike in groupby(devices, key=lambda device: replace(device, id="")):
        attributes = dict(pattern.attributes)
        memory = attributes.pop(MEMORY, pattern.memory_mib and show_mib(pattern.memory_mib))
        ids = tuple(device.id for device in alike)
        group = DeviceGroup(pattern.name, None, ids, memory or None, attributes, pattern.healthy)
        groups.append(group)
    return tuple(groups)


def _pattern(group: DeviceGroup) -> Device:
    parts = group.name.split("/", 2)
    if len(parts) < 2 or not all(parts):
        raise ValueError('name it as "vendor/type/model", such as "nvidia/gpu/NVIDIA L4"')
    if not 0 <= group.size <= MAX_DEVICES:
        raise ValueError(f"its count must be from 0 to {MAX_DEVICES:,}")
    if group.size < len(group.ids):
        raise ValueError(f"its count is {group.size}, but it lists {len(group.ids)} ids")
    if any(not id or "," in id for id in group.ids):
        raise ValueError("an id cannot be empty or have a comma")
    vendor, kind, model = parts if len(parts) == 3 else (*parts, "generic")
    attributes, memory_mib = group.attributes, 0
    if memory := str(group.memory or attributes.get(MEMORY, "")):
        memory_mib = built_in_amount(MEMORY, memory)
        # Constraints compare the size as it was written: "24 GB" is no whole number of MiB.
        size = memory if parse_amount(memory).unit else f"{memory_mib} MiB"
        attributes = attributes | {MEMORY: size}
    return Device("", vendor, kind, model, memory_mib, attributes, group.healthy)


def _made_up_id(node: str, kind: str, number: int) -> str:
    if kind != GPU:
        return f"{kind}-{number}"
    digits = blake2b(f"{node}/{number}".encode(), digest_size=16).hexdigest()
    return f"GPU-{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"
