"""What differs between two versions of a job, field by field, in the words of the job file."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from cluster.durations import show_duration
from cluster.hcl.values import equal
from cluster.hcl.write import write_value
from cluster.value import Value
from scheduling.jobspec.constraints import is_about_devices
from scheduling.jobspec.defaults import with_defaults
from scheduling.jobspec.documents import Document, blocks_of
from scheduling.jobspec.hashes import RESTARTS
from scheduling.jobspec.redaction import MASK, is_sensitive
from scheduling.jobspec.schema import JOB, Child, Field, Part
from scheduling.jobspec.schema.fields import DURATION


class FieldChange(Value, frozen=True):
    """`group` and `task` are empty for a field further out."""

    group: str
    task: str
    field: str  # "resources.memory_max", 'network.port["http"].static'
    kind: Literal["added", "removed", "edited"]
    old: str | None
    new: str | None
    restarts: bool  # Running instances must be replaced for it.
    sensitive: bool


def diff(old: Document | None, new: Document | None) -> tuple[FieldChange, ...]:
    """Compare the jobs as they would run, so that spelling out a default changes nothing."""
    before, after = (None if job is None else with_defaults(job, []) for job in (old, new))
    where = _Where(level="job", is_running=bool(old and new))
    return tuple(_compare_block(JOB, before, after, where))


def redacted_diff(changes: Iterable[FieldChange]) -> tuple[FieldChange, ...]:
    return tuple(
        replace(change, old=change.old and MASK, new=change.new and MASK)
        if change.sensitive
        else change
        for change in changes
    )


class _Where(NamedTuple):
    level: str  # The type of the block.
    is_running: bool  # Both versions have this group, so there may be instances to replace.
    restarts: bool = False
    group: str = ""
    task: str = ""
    path: str = ""

    def into(self, name: str, key: str = "") -> "_Where":
        restarts = self.restarts or key in RESTARTS.get(self.level, ())
        return self._replace(path=f"{self.path}.{name}".lstrip("."), restarts=restarts)

    def change(self, old: str | None, new: str | None, sensitive: bool = False) -> FieldChange:
        return FieldChange(
            group=self.group,
            task=self.task,
            field=self.path,
            kind="added" if old is None else "removed" if new is None else "edited",
            old=old,
            new=new,
            restarts=self.restarts and self.is_running,
            sensitive=sensitive,
        )


def _compare_block(
    part: Part, old: Document | None, new: Document | None, where: _Where
) -> Iterator[FieldChange]:
    for key, field in part.by_key.items():
        before, after = (old or {}).get(key), (new or {}).get(key)
        if before is after:
            continue
        if isinstance(field, Child):
            yield from _compare_children(field, before, after, where)
        elif key not in part.labels and not equal(before, after):
            yield from _compare_field(field, before, after, where)


def _compare_field(field: Field, old: Any, new: Any, where: _Where) -> Iterator[FieldChange]:
    inside = where.into(field.name, field.key)
    if not isinstance(old or new, dict):
        yield inside.change(_show(field, old), _show(field, new), field.sensitive)
        return
    if field.key == "Custom":
        inside = inside._replace(path=where.path)
    old, new = old or {}, new or {}
    for key in sorted({*old, *new}):
        before, after = old.get(key), new.get(key)
        if not equal(before, after):
            texts = _show(field, before), _show(field, after)
            yield inside.into(key).change(*texts, is_sensitive(field, key))


def _show(field: Field, value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return (
        show_duration(value) if field.kind is DURATION else write_value(value).replace("$${", "${")
    )


def _compare_children(child: Child, old: Any, new: Any, where: _Where) -> Iterator[FieldChange]:
    before, after = _by_name(child, old), _by_name(child, new)
    outer = where.into(child.name, child.key)
    for label in {**after, **before}:
        first, second = before.get(label), after.get(label)
        block = second or first or {}
        inside = outer._replace(level=child.name, path=outer.path + label)
        if child.key in ("Constraints", "Affinities"):
            if first != second:
                restarts = outer.restarts or is_about_devices(block)
                yield outer._replace(restarts=restarts).change(*_either(first, second, _rule_text))
            continue
        if child.key == "TaskGroups":
            inside = _Where("group", bool(first and second), group=block["Name"])
        elif child.key == "Tasks":
            inside = where._replace(
                level="task", task=block["Name"], restarts=not (first and second)
            )
        changes = list(_compare_block(child.schema, first, second, inside))
        if not changes and (first is None) != (second is None):
            changes = [inside.change(*_either(first, second, lambda _: "{}"))]
        yield from changes
    if outer.restarts and child.many:
        old_order = " ".join(label for label in before if label in after)
        new_order = " ".join(label for label in after if label in before)
        if old_order != new_order:
            yield outer.into("order").change(old_order, new_order)


def _either(
    old: Document | None, new: Document | None, show: Callable[[Document], str]
) -> tuple[str | None, str | None]:
    return None if old is None else show(old), None if new is None else show(new)


def _by_name(child: Child, value: Any) -> dict[str, Document]:
    """Each block under what tells it from its siblings: `["http"]`, `[2]`, or nothing."""
    named: dict[str, Document] = {}
    seen: Counter[str] = Counter()
    for block in () if value is None else blocks_of(child, value):
        if child.key in ("Constraints", "Affinities"):
            name = _rule_text(block)
        else:
            name = block.get("Name" if child.keyed else child.named_by, "")
        seen[name] += 1
        label = f'["{name}"]' if name else ""
        named[label + (f"[{seen[name]}]" if seen[name] > 1 else "")] = block
    return named


def _rule_text(rule: Document) -> str:
    words = " ".join(rule[key] for key in ("LTarget", "Operand", "RTarget") if key in rule)
    return f"{words} (weight {rule['Weight']})" if "Weight" in rule else words
