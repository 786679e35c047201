"""Nodes."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.decorators import method_decorator
from django.views.decorators.debug import sensitive_post_parameters
from msgspec.structs import asdict
from unfold.widgets import UnfoldAdminIntegerFieldWidget

from accounts.authentication import actor_of
from cluster import nodespec
from cluster.hcl.write import quote
from cluster.models import Node
from cluster.problems import InvalidInput, Problem
from cluster.resources.kinds import CPU, MEMORY, Quantity, is_built_in
from scheduling import actions
from scheduling.actions import NodesPlan
from scheduling.admin import fields
from scheduling.admin.pages import Editor, ReadOnlyAdmin
from scheduling.admin.tables import DeviceRow, ResourceRow, by_name, table
from scheduling.api.edits import refuse_built_ins

_RESOURCES_HELP = "As for --resources: cpus:2;mem:2048;ports:[1000-2000]"
_ATTRIBUTES_HELP = "As for --attributes: rack:r2;lib:hadoop"


class NodeFields(forms.Form):
    """Named as the fields of `NodeForm` are."""

    version = fields.version()
    datacenter = fields.text("Datacenter", required=True)
    pool = fields.text("Pool", required=True)
    node_class = fields.text("Class")
    mesos_resources = fields.text("Paste Mesos resources", _RESOURCES_HELP)
    mesos_attributes = fields.text("Paste Mesos attributes", _ATTRIBUTES_HELP)
    meta = fields.Pairs("Meta", "One name = value to a line.")
    attributes = fields.Pairs("Attributes", "One name = value to a line, without “attr.”.")


class NewNodeFields(forms.Form):
    """Named as in a cluster file's `node` block."""

    name = fields.text("Name", required=True)
    mesos_resources = fields.text("Mesos resources", _RESOURCES_HELP, required=True)
    mesos_attributes = fields.text("Mesos attributes", _ATTRIBUTES_HELP)


class DrainFields(forms.Form):
    minutes = forms.IntegerField(
        label="Deadline in minutes",
        help_text="What is left then is stopped. 0 stops it all now, and none waits for ever.",
        required=False,
        initial=60,
        min_value=0,
        max_value=365 * 24 * 60,
        widget=UnfoldAdminIntegerFieldWidget(),
    )


class RemovalFields(forms.Form):
    force = fields.flag("Release what lost or simulated nodes still hold")


@admin.register(Node)
class NodeAdmin(ReadOnlyAdmin):
    list_display = ("name", "status", "datacenter", "pool", "node_class", "offers", "last_seen")
    list_filter = ("status", "datacenter", "pool", "node_class")
    search_fields = ("name",)
    ordering = ("name",)
    actions = ("make_eligible", "make_ineligible", "drain", "remove")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Node]:
        return Node.objects.defer("detected", "edits")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return bool(settings.SANDBOX)  # A real node joins through its agent.

    @admin.display
    def offers(self, node: Node) -> str:
        spec = node.spec
        parts = [
            resource.show(name, resource.usable)
            for name in (CPU, MEMORY)
            if isinstance(resource := spec.resources.get(name), Quantity)
        ]
        models = Counter(device.model for device in spec.devices)
        parts += (f"{count} {model}" for model, count in models.items())
        return ", ".join([*parts, *(name for name in spec.resources if not is_built_in(name))])

    @method_decorator(sensitive_post_parameters())
    def change_view(self, request: HttpRequest, object_id: str, *_: Any, **__: Any) -> HttpResponse:
        node = self.get_object(request, object_id)
        if node is None:
            raise Http404
        shown, data = nodespec.node_form(node.spec), request.POST or None
        form = NodeFields(data, initial={**asdict(shown), "version": node.version})
        resources = table(ResourceRow, data, ResourceRow.showing(shown.resources or {}))
        devices = table(DeviceRow, data, DeviceRow.showing(shown.devices or ()))
        editor = Editor("node", "Node", form, (resources, devices), previews=True)
        previewing = "preview" in request.POST

        def save() -> None:
            changed = {name: form.cleaned_data[name] for name in form.changed_data}
            changed.pop("version", None)
            declared = by_name(resources.values())
            refuse_built_ins(node.spec.resources.keys() - declared)
            wanted = nodespec.NodeForm(
                resources=declared, devices=tuple(devices.values()), **changed
            )
            edit = actions.NodeEdit(node.name, wanted, form.cleaned_data["version"])
            if previewing:
                editor.show(actions.plan_node_edits([edit]))
            else:
                actions.edit_nodes(actor_of(request), [edit])

        if editor.attempt(save) and not previewing:
            self.message_user(request, f"{node.name} is saved, and the change is in effect.")
            return redirect(request.path)
        return self.edit_page(request, node.name, editor, original=node, notes=_overridden(node))

    def add_view(self, request: HttpRequest, *_: Any, **__: Any) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = NewNodeFields(request.POST or None)
        editor = Editor("node", "A simulated node", form, button="Add")

        def add() -> None:
            strings = dict(form.cleaned_data)
            if Node.objects.filter(name=(name := strings.pop("name"))).exists():
                raise InvalidInput(Problem(f'there is already a node "{name}"'))
            body = "".join(f"  {field} = {quote(text)}\n" for field, text in strings.items())
            try:
                cluster = nodespec.read_cluster(f"node {quote(name)} {{\n{body}}}\n")
            except InvalidInput as refused:  # Its places are in a file that nobody wrote.
                raise InvalidInput(*(Problem(p.message) for p in refused.problems)) from None
            for notice in actions.import_cluster(actor_of(request), cluster).notices:
                self.message_user(request, notice, messages.WARNING)

        if editor.attempt(add):
            node = Node.objects.only("id").get(name=form.cleaned_data["name"])
            return redirect("admin:cluster_node_change", node.id)
        return self.edit_page(request, "Add a node", editor)

    @admin.action(description="Make eligible for new work")
    def make_eligible(self, request: HttpRequest, nodes: QuerySet[Node]) -> None:
        self._set_eligibility(request, nodes, eligible=True)

    @admin.action(description="Make ineligible for new work")
    def make_ineligible(self, request: HttpRequest, nodes: QuerySet[Node]) -> None:
        self._set_eligibility(request, nodes, eligible=False)

    @admin.action(description="Drain…")
    def drain(self, request: HttpRequest, nodes: QuerySet[Node]) -> HttpResponse | None:
        def act(names: list[str], data: dict[str, Any]) -> None:
            deadline_s = None if data["minutes"] is None else 60 * data["minutes"]
            actions.drain_nodes(actor_of(request), names, deadline_s=deadline_s)

        return self._confirm(request, nodes, "Drain", DrainFields, actions.plan_drain, act)

    @admin.action(description="Remove…")
    def remove(self, request: HttpRequest, nodes: QuerySet[Node]) -> HttpResponse | None:
        def act(names: list[str], data: dict[str, Any]) -> None:
            actions.remove_nodes(actor_of(request), names, force=data["force"])

        return self._confirm(request, nodes, "Remove", RemovalFields, actions.plan_removal, act)

    def _set_eligibility(self, request: HttpRequest, nodes: QuerySet[Node], eligible: bool) -> None:
        names = list(nodes.values_list("name", flat=True))
        try:
            actions.set_eligibility(actor_of(request), names, eligible=eligible)
        except (actions.Conflict, actions.NotFound) as refused:
            self.message_user(request, str(refused), messages.ERROR)
        else:
            self.message_user(request, f"Done, for {_count(names)}.")

    def _confirm(
        self,
        request: HttpRequest,
        nodes: QuerySet[Node],
        verb: str,
        options: type[forms.Form],
        preview: Callable[[list[str]], NodesPlan],
        act: Callable[[list[str], dict[str, Any]], None],
    ) -> HttpResponse | None:
        """Show what an action would do. Its button sends the same selection here again."""
        names = list(nodes.values_list("name", flat=True))
        form = options(request.POST if "editor" in request.POST else None)
        editor = Editor("confirm", f"{verb} {_count(names)}", form, button=verb)
        if editor.attempt(lambda: act(names, form.cleaned_data)):
            self.message_user(request, f"Done, for {_count(names)}.")
            return None
        if not form.is_bound:
            editor.show(preview(names))
        selection = ("action", "select_across", ACTION_CHECKBOX_NAME)
        carried = [(name, value) for name in selection for value in request.POST.getlist(name)]
        return self.edit_page(request, verb, editor, carried=carried)


def _count(names: list[str]) -> str:
    return names[0] if len(names) == 1 else f"{len(names)} nodes"


def _overridden(node: Node) -> list[str]:
    """What was detected, wherever an edit has replaced it."""
    detected = ResourceRow.showing(nodespec.node_form(node.detected).resources or {})
    notes = [
        f"{row['name']} was detected as {', '.join(row['value'])}."
        for row in detected
        if row["name"] in node.edits.resources
    ]
    if node.edits.devices:
        notes.append(f"{len(node.detected.devices)} devices were detected.")
    return [*node.shortfalls, *notes]
