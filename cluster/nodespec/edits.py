"""An admin's edits of a node, kept apart from what its agent reports so that both can change."""

from collections.abc import Mapping
from typing import TypeVar

from msgspec.structs import replace

from cluster.nodespec.config import (
    ClientConfig,
    books_cards,
    capacity_attributes,
    configured,
    with_bookable_devices,
)
from cluster.nodespec.devices import GPU, DeviceGroup, check_group, devices_of, groups_of
from cluster.nodespec.mesos import with_mesos
from cluster.nodespec.names import check_label
from cluster.nodespec.simulated import grown
from cluster.nodespec.spec import NodeSpec
from cluster.problems import InvalidInput, Problem
from cluster.resources.declaration import Declaration, declaration_of, declared_all
from cluster.resources.kinds import CORES, CPU, MEMORY, Device, Items, Resource, is_built_in
from cluster.resources.sets import is_set, keep_ids, masked_resources
from cluster.value import Value

T = TypeVar("T")


class NodeEdits(Value, frozen=True, omit_defaults=True):
    """What differs from the detected node. In a mapping, None removes the entry.

    It holds secrets in the clear, so it is stored and never shown.
    """

    datacenter: str | None = None
    pool: str | None = None
    node_class: str | None = None
    meta: dict[str, str | None] = {}
    attributes: dict[str, str | None] = {}
    resources: dict[str, Resource | None] = {}
    devices: dict[str, Device | None] = {}  # By id.


class NodeForm(Value, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A node as users see and edit it.

    A field that is left out stays as it is, and one that is given replaces the whole field,
    except that built-in resources stay when left out. Mesos strings are laid over the rest.
    """

    datacenter: str | None = None
    pool: str | None = None
    node_class: str | None = None
    meta: dict[str, str] | None = None
    attributes: dict[str, str] | None = None
    resources: dict[str, Declaration] | None = None
    devices: tuple[DeviceGroup, ...] | None = None
    mesos_resources: str = ""
    mesos_attributes: str = ""


def edited(detected: NodeSpec, edits: NodeEdits, previous: NodeSpec | None = None) -> NodeSpec:
    """The node in effect. The members of its sets keep the ids that they had in `previous`."""
    resources = _overlaid(detected.resources, edits.resources)
    attributes = detected.attributes
    if edits.resources.keys() & {CPU, CORES, MEMORY}:
        attributes = attributes | capacity_attributes(resources)
    failed = {device.id for device in detected.devices if not device.healthy}
    devices = _overlaid(_by_id(detected), edits.devices).values()
    spec = replace(
        detected,
        datacenter=edits.datacenter or detected.datacenter,
        pool=edits.pool or detected.pool,
        node_class=detected.node_class if edits.node_class is None else edits.node_class,
        meta=_overlaid(detected.meta, edits.meta),
        attributes=_overlaid(attributes, edits.attributes),
        resources=keep_ids(resources, previous.resources if previous else {}),
        devices=tuple(replace(d, healthy=False) if d.id in failed else d for d in devices),
    )
    return with_bookable_devices(spec)


def masked(spec: NodeSpec) -> NodeSpec:
    """The node as anyone may see it."""
    return replace(spec, resources=masked_resources(spec.resources))


def node_form(spec: NodeSpec) -> NodeForm:
    return NodeForm(
        datacenter=spec.datacenter,
        pool=spec.pool,
        node_class=spec.node_class,
        meta=spec.meta,
        attributes=spec.attributes,
        resources={name: declaration_of(name, kind) for name, kind in spec.resources.items()},
        devices=groups_of(spec.devices),
    )


def edits_from(form: NodeForm, detected: NodeSpec, current: NodeSpec) -> NodeEdits:
    """The edits that turn `detected` into `current` with `form` applied."""
    wanted = _applied(form, current)
    devices = _changes(_by_id(detected), _by_id(wanted))
    if not books_cards(current) or not books_cards(wanted):
        # The form hid the cards, or soon will. That is no request to remove them.
        cards = {device.id for device in detected.devices if device.type == GPU}
        devices = {id: device for id, device in devices.items() if device or id not in cards}
    edits = NodeEdits(
        datacenter=None if wanted.datacenter == detected.datacenter else wanted.datacenter,
        pool=None if wanted.pool == detected.pool else wanted.pool,
        node_class=None if wanted.node_class == detected.node_class else wanted.node_class,
        meta=_changes(detected.meta, wanted.meta),
        resources={
            name: resource
            for name, resource in _changes(detected.resources, wanted.resources).items()
            if not _same_members(resource, detected.resources.get(name))
        },
        devices=devices,
    )
    # An attribute that merely followed from the old size follows the new one.
    followed = capacity_attributes(current.resources)
    attributes = {
        name: value
        for name, value in _changes(edited(detected, edits).attributes, wanted.attributes).items()
        if name not in followed or value not in (None, followed[name])
    }
    return replace(edits, attributes=attributes)


def _applied(form: NodeForm, current: NodeSpec) -> NodeSpec:
    spec = replace(
        current,
        datacenter=_given(form.datacenter, current.datacenter),
        pool=_given(form.pool, current.pool),
        node_class=_given(form.node_class, current.node_class),
        meta=_given(form.meta, current.meta),
        attributes=_given(form.attributes, current.attributes),
        resources=current.resources
        if form.resources is None
        else _resources(form.resources, current),
    )
    try:
        check_label("datacenter", spec.datacenter)
        check_label("pool", spec.pool)
        if form.devices is not None and form.devices != groups_of(current.devices):
            for group in form.devices:
                check_group(group)
            spec = replace(spec, devices=devices_of(spec.name, form.devices))
        if form.mesos_resources or form.mesos_attributes:
            mesos = with_mesos(ClientConfig(), form.mesos_resources, form.mesos_attributes)
            spec = configured(grown(spec, mesos), mesos, {})
    except ValueError as error:
        raise InvalidInput(Problem(str(error))) from None
    return spec


def _resources(declarations: Mapping[str, Declaration], current: NodeSpec) -> dict[str, Resource]:
    built_ins = {name: kind for name, kind in current.resources.items() if is_built_in(name)}
    for name in declarations:
        if is_built_in(name) and name not in built_ins:
            raise InvalidInput(Problem(f'"{name}" is built in, and this node does not have it'))
    return built_ins | declared_all(declarations, current.resources, built_ins=True)


def _same_members(one: Resource | None, other: Resource | None) -> bool:
    """An agent numbers a set's members afresh, so ids that differ are no edit."""
    if not (isinstance(one, Items) and isinstance(other, Items) and is_set(one) and is_set(other)):
        return False
    return one.secret == other.secret and set(one.members.values()) == set(other.members.values())


def _given(value: T | None, otherwise: T) -> T:
    return otherwise if value is None else value


def _by_id(spec: NodeSpec) -> dict[str, Device]:
    return {device.id: device for device in spec.devices}


def _changes(before: Mapping[str, T], after: Mapping[str, T]) -> dict[str, T | None]:
    return {key: after.get(key) for key in {**before, **after} if before.get(key) != after.get(key)}


def _overlaid(base: Mapping[str, T], changes: Mapping[str, T | None]) -> dict[str, T]:
    return {key: value for key, value in {**base, **changes}.items() if value is not None}
