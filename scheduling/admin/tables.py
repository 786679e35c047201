"""Resources, devices and scheduler policies as tables of forms, a row to each."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar

from django import forms
from django.http import QueryDict
from msgspec.structs import asdict
from unfold.widgets import UnfoldAdminIntegerFieldWidget, UnfoldBooleanWidget

from cluster.nodespec import DeviceGroup
from cluster.nodespec.spec import Algorithm, Policy, SchedulerSpec
from cluster.problems import InvalidInput, Problem
from cluster.resources.declaration import Declaration, ResourceType
from scheduling.admin import fields

T = TypeVar("T")

SECRET_SET = "secret-set"
_TYPES = {
    ResourceType.SCALAR.value: "Amount",
    ResourceType.RANGE.value: "Range",
    ResourceType.IP_RANGE.value: "IP range",
    SECRET_SET: "Set of secrets",
    ResourceType.SET.value: "Set",
    ResourceType.ENUM.value: "Enum",
}
ALGORITHMS = [(algorithm.value, algorithm.value) for algorithm in Algorithm]


class Row(forms.Form, Generic[T]):
    """`initial["kept"]` is the value that the row shows, if it is not a blank one."""

    title: ClassVar[str]
    help: ClassVar[str]
    key: ClassVar[str]

    def typed(self) -> T:
        raise NotImplementedError

    def clean(self) -> dict[str, Any]:
        if not self.errors:
            untouched = "kept" in self.initial and not self.has_changed()
            self.cleaned_data["result"] = self.initial["kept"] if untouched else self.typed()
        return self.cleaned_data


class Table(forms.BaseFormSet[Any]):
    deletion_widget = UnfoldBooleanWidget

    def values(self) -> list[Any]:
        """Those of the rows that are neither blank nor marked for removal."""
        rows = [row.cleaned_data for row in self.forms]
        return [row["result"] for row in rows if "result" in row and not row["DELETE"]]


def table(row: type[Row[Any]], data: QueryDict | None, shown: Sequence[dict[str, Any]]) -> Table:
    rows = forms.formset_factory(row, Table, extra=2, can_delete=True)
    built: Any = rows(data, initial=shown, prefix=row.key)
    return built  # type: ignore[no-any-return]


def by_name(entries: Iterable[tuple[str, T]]) -> dict[str, T]:
    named: dict[str, T] = {}
    for name, entry in entries:
        if name in named:
            raise InvalidInput(Problem(f'"{name}" has two rows'))
        named[name] = entry
    return named


class ResourceRow(Row[tuple[str, Declaration]]):
    title, key = "Resources", "resources"
    help = (
        "An amount is such as 4 or 25 Gbps, and a range such as 1-4 or 10.0.0.5-10.0.0.9. A set has"
        " one item to a line, and an enum one name = value. A mask keeps the secret behind it."
    )

    name = fields.text("Name", required=True)
    type = fields.choice("Kind", [("", ""), *_TYPES.items()])
    value = fields.Lines("Offers")
    reserved = fields.text("Reserved")
    automatic = fields.text("Unnamed items from")

    @staticmethod
    def showing(declarations: Mapping[str, Declaration]) -> list[dict[str, Any]]:
        return [
            {
                "kept": (name, declaration),
                "name": name,
                "type": SECRET_SET if declaration.secret else declaration.type.value,
                "value": _offer(declaration),
                "reserved": declaration.reserved,
                "automatic": declaration.automatic,
            }
            for name, declaration in declarations.items()
        ]

    def typed(self) -> tuple[str, Declaration]:
        data = self.cleaned_data
        lines, secret = data["value"], data["type"] == SECRET_SET
        if not data["type"]:
            raise forms.ValidationError("Choose a kind.")
        kind = ResourceType.SET if secret else ResourceType(data["type"])
        offer: dict[str, Any]
        match kind:
            case ResourceType.SCALAR:
                offer = {"amount": " ".join(lines) or None}
            case ResourceType.ENUM:
                offer = {"items": fields.read_pairs(lines, bare_names=True)}
            case ResourceType.SET:
                offer = {"items": tuple(map(fields.meant, lines)), "secret": secret}
            case _:
                offer = {"items": tuple(lines)}
        limits = {limit: data[limit] or None for limit in ("reserved", "automatic")}
        return data["name"], Declaration(kind, **offer, **limits)


def _offer(declaration: Declaration) -> list[str]:
    if declaration.amount is not None:
        return [str(declaration.amount)]
    if declaration.begin is not None:
        return [f"{declaration.begin}-{declaration.end}"]
    if isinstance(declaration.items, dict):
        return fields.pair_lines(declaration.items)
    return [fields.spelt(str(item)) for item in declaration.items or ()]


class DeviceRow(Row[DeviceGroup]):
    title, key = "Devices", "devices"
    help = "A row is devices that are alike. Ids are made up for as many as it leaves unnamed."

    name = fields.text("Vendor/type/model", required=True)
    count = forms.IntegerField(required=False, min_value=0, widget=UnfoldAdminIntegerFieldWidget())
    memory = fields.text("Memory of each")
    ids = fields.Lines("Ids")
    attributes = fields.Pairs("Attributes")
    healthy = fields.flag("Healthy", initial=True)

    @staticmethod
    def showing(groups: Iterable[DeviceGroup]) -> list[dict[str, Any]]:
        return [{**asdict(group), "count": group.size, "kept": group} for group in groups]

    def typed(self) -> DeviceGroup:
        """Where only one of the count and the ids was edited, the other follows it."""
        data, changed = self.cleaned_data, self.changed_data
        count, ids = data["count"], tuple(data["ids"])
        if "ids" not in changed:
            ids = ids[:count]
        elif "count" not in changed:
            count = None
        memory = data["memory"] or None
        return DeviceGroup(data["name"], count, ids, memory, data["attributes"], data["healthy"])


class PolicyRow(Row[tuple[str, str, Policy]]):
    title, key = "Pools and classes", "policies"
    help = "The narrowest setting wins. A job's own algorithm wins over all of these."

    scope = fields.choice("For", [("", ""), ("pools", "Node pool"), ("classes", "Node class")])
    name = fields.text("Name", required=True)
    algorithm = fields.choice("Algorithm", [("", "As the cluster"), *ALGORITHMS])
    preemption = fields.choice("Preemption", [("", "As the cluster"), ("on", "On"), ("off", "Off")])

    @staticmethod
    def showing(scheduler: SchedulerSpec) -> list[dict[str, Any]]:
        return [
            {
                "scope": scope,
                "name": name,
                "algorithm": policy.algorithm or "",
                "preemption": {None: "", True: "on", False: "off"}[policy.preemption],
            }
            for scope, policies in (("pools", scheduler.pools), ("classes", scheduler.classes))
            for name, policy in policies.items()
        ]

    def typed(self) -> tuple[str, str, Policy]:
        data = self.cleaned_data
        if not data["scope"]:
            raise forms.ValidationError("Choose a node pool or a node class.")
        algorithm = Algorithm(data["algorithm"]) if data["algorithm"] else None
        preemption = data["preemption"] == "on" if data["preemption"] else None
        return data["scope"], data["name"], Policy(algorithm, preemption)
