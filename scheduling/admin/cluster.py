"""What belongs to the whole cluster: its resources and the scheduler's settings."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.decorators import method_decorator
from django.views.decorators.debug import sensitive_post_parameters

from accounts.authentication import actor_of
from cluster.models import Cluster
from cluster.nodespec.spec import Algorithm, Policy, SchedulerSpec
from cluster.resources.declaration import declaration_of
from scheduling import actions
from scheduling.admin import fields
from scheduling.admin.pages import Editor, ReadOnlyAdmin
from scheduling.admin.tables import ALGORITHMS, PolicyRow, ResourceRow, by_name, table


class VersionOnly(forms.Form):
    version = fields.version()


class SchedulerFields(VersionOnly):
    algorithm = fields.choice("Algorithm", ALGORITHMS)
    preemption = fields.flag("Preemption", "Work may evict work of a lower priority.")


@admin.register(Cluster)
class ClusterAdmin(ReadOnlyAdmin):
    """There is one row, so the list's page is where it is edited."""

    @method_decorator(sensitive_post_parameters())
    def changelist_view(self, request: HttpRequest, *_: Any, **__: Any) -> HttpResponse:
        cluster = actions.cluster_settings()
        resources, resources_saved = _edit_resources(request, cluster)
        scheduler, scheduler_saved = _edit_scheduler(request, cluster)
        if resources_saved or scheduler_saved:
            self.message_user(request, "It is saved, and the change is in effect.")
            return redirect(request.path)
        return self.edit_page(request, str(cluster), resources, scheduler)

    def change_view(self, request: HttpRequest, *_: Any, **__: Any) -> HttpResponse:
        return redirect("admin:cluster_cluster_changelist")


def _edit_resources(request: HttpRequest, cluster: Cluster) -> tuple[Editor, bool]:
    data = request.POST if request.POST.get("editor") == "resources" else None
    declared = {name: declaration_of(name, kind) for name, kind in cluster.resources.items()}
    form = VersionOnly(data, initial={"version": cluster.version}, auto_id=False)
    rows = table(ResourceRow, data, ResourceRow.showing(declared))
    editor = Editor("resources", "Shared by all nodes", form, (rows,), previews=True)
    previewing = "preview" in request.POST

    def save() -> None:
        wanted = by_name(rows.values())
        if previewing:
            editor.show(actions.plan_resources(wanted))
        else:
            actions.set_resources(actor_of(request), wanted, version=form.cleaned_data["version"])

    return editor, editor.attempt(save) and not previewing


def _edit_scheduler(request: HttpRequest, cluster: Cluster) -> tuple[Editor, bool]:
    data = request.POST if request.POST.get("editor") == "scheduler" else None
    shown = {"algorithm": cluster.scheduler.algorithm, "preemption": cluster.scheduler.preemption}
    form = SchedulerFields(data, initial={"version": cluster.version, **shown})
    rows = table(PolicyRow, data, PolicyRow.showing(cluster.scheduler))
    editor = Editor("scheduler", "Scheduler", form, (rows,))

    def policies(wanted: str) -> dict[str, Policy]:
        return by_name((name, policy) for scope, name, policy in rows.values() if scope == wanted)

    def save() -> None:
        typed = form.cleaned_data
        scheduler = SchedulerSpec(
            Algorithm(typed["algorithm"]),
            typed["preemption"],
            policies("pools"),
            policies("classes"),
        )
        actions.set_scheduler(actor_of(request), scheduler, version=typed["version"])

    return editor, editor.attempt(save)
