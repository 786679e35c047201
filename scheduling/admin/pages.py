"""The page on which anything is edited, and the admin classes that use it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from django import forms
from django.http import HttpRequest
from django.template.response import TemplateResponse
from unfold.admin import ModelAdmin

from cluster.problems import InvalidInput
from cluster.words import listed
from scheduling import actions
from scheduling.admin.tables import Table
from scheduling.engine.result import Plan


@dataclass
class Editor:
    """One form on a page. `name` is sent with it, for a page that has several."""

    name: str
    title: str
    form: forms.Form
    tables: Sequence[Table] = ()
    button: str = "Save"
    previews: bool = False
    refusals: list[str] = field(default_factory=list)
    effects: list[str] = field(default_factory=list)

    def attempt(self, act: Callable[[], object]) -> bool:
        """Whether the forms were valid and `act` went through. If not, the page says why."""
        parts: list[Any] = [self.form, *self.tables]
        if not self.form.is_bound:
            return False
        if not all([part.is_valid() for part in parts]):  # noqa: C419  Each must show its errors.
            self.refusals = ["Correct the fields that are marked below."]
            return False
        try:
            act()
        except InvalidInput as refused:
            self.refusals = list(map(str, refused.problems))
        except actions.Conflict as conflict:
            self.refusals = list(conflict.messages)
        except actions.NotFound as gone:
            self.refusals = [str(gone)]
        return not self.refusals

    def show(self, preview: actions.NodesPlan) -> None:
        self.refusals = list(preview.conflicts)
        effects = [effect for plan in preview.plans for effect in _in_words(plan)]
        if not self.refusals:
            self.effects = effects or ["No work would start, move or stop."]


class ReadOnlyAdmin(ModelAdmin):
    """Django never saves or deletes these rows. A subclass's own pages call actions."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def edit_page(
        self, request: HttpRequest, title: str, *editors: Editor, **context: Any
    ) -> TemplateResponse:
        context |= self.admin_site.each_context(request)
        context |= {"title": title, "opts": self.opts, "editors": editors}
        return TemplateResponse(request, "admin/scheduling/edit.html", context)


def _in_words(plan: Plan) -> Iterator[str]:
    if plan.placed:
        nodes = sorted({placement.node for placement in plan.placed})
        yield f"{plan.job}: {len(plan.placed)} would start, on {listed(nodes, most=5)}."
    if stopped := len(plan.stopped) + len(plan.preempted):
        yield f"{plan.job}: {stopped} would stop."
    for left in plan.unplaced:
        reason = f": {left.reasons[0].message}" if left.reasons else "."
        yield f"{plan.job}: {left.count} of {left.group} would have no place{reason}"
