"""Sets of texts, whose members are known everywhere else by opaque ids."""

import re
from collections.abc import Mapping, Sequence
from hashlib import sha256

from msgspec.structs import replace

from cluster.resources.intervals import Intervals
from cluster.resources.kinds import Items, Notation, Resource, mask

_MASK = re.compile(r"\*{8}#([0-9]{1,9})")


def masked_id(text: str) -> int | None:
    """The id that a mask carries, or None for any other text."""
    match = _MASK.fullmatch(text)
    return int(match[1]) if match else None


def is_set(resource: Resource | None) -> bool:
    return isinstance(resource, Items) and resource.notation is Notation.SET


def set_of(texts: Sequence[str], *, secret: bool, previous: Resource | None = None) -> Items:
    """A set in which every member that `previous` ever had keeps its id.

    Holdings name ids. So an id is never given to another member, and a member that is taken out
    while a task holds it is still held if it is put back.
    """
    before = previous if isinstance(previous, Items) and is_set(previous) else Items(Intervals())
    known = before.retired | {_digest(text): item for item, text in before.members.items()}
    last = max([0, *known.values(), *filter(None, map(masked_id, texts))])
    members = {}
    for text in texts:
        if (item := masked_id(text)) is not None:
            members[item] = before.members.get(item, text)
        elif (item := known.get(_digest(text))) is not None:
            members[item] = text
        else:
            last += 1
            members[last] = text
    return Items(
        Intervals.of_each(members),
        Notation.SET,
        members=dict(sorted(members.items())),
        secret=secret,
        retired={digest: item for digest, item in known.items() if item not in members},
    )


def keep_ids(
    resources: Mapping[str, Resource], previous: Mapping[str, Resource]
) -> dict[str, Resource]:
    """`resources`, with each set's members numbered as they were in `previous`."""
    kept = dict(resources)
    for name, resource in resources.items():
        if isinstance(resource, Items) and is_set(resource) and is_set(previous.get(name)):
            texts = list(resource.members.values())
            kept[name] = set_of(texts, secret=resource.secret, previous=previous[name])
    return kept


def masked_resources(resources: Mapping[str, Resource]) -> dict[str, Resource]:
    """`resources` as anyone may see them."""
    return {name: _masked(resource) for name, resource in resources.items()}


def _masked(resource: Resource) -> Resource:
    if not isinstance(resource, Items) or not is_set(resource):
        return resource
    members = {item: mask(item) for item in resource.members}
    return replace(resource, members=members if resource.secret else resource.members, retired={})


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()
