"""Jobs and allocations, to look at. They are changed in the planner, where a plan comes first."""

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from cluster.words import instance_name
from scheduling import actions
from scheduling.admin.pages import ReadOnlyAdmin
from scheduling.api.show import allocations
from scheduling.models import Allocation, Job


@admin.register(Job)
class JobAdmin(ReadOnlyAdmin):
    list_display = ("name", "namespace", "type", "status", "priority", "version", "submitted_at")
    list_filter = ("status", "type", "namespace")
    search_fields = ("name",)
    ordering = ("-modify_index",)
    fields = readonly_fields = (*list_display, "parent", "pool", "waits_for", "error", "ended_at")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Job]:
        return Job.objects.filter(purged=False)

    @admin.display
    def waits_for(self, job: Job) -> str:
        return "\n".join(
            f"{left.count} of {left.group}: {reason.message}"
            for left in job.unplaced
            for reason in left.reasons
        )


@admin.register(Allocation)
class AllocationAdmin(ReadOnlyAdmin):
    list_display = ("name", "node", "phase", "status", "healthy", "created_at")
    list_filter = ("phase", "status")
    search_fields = ("job__name", "node")
    ordering = ("-id",)
    show_full_result_count = False
    fields = readonly_fields = (*list_display, "holds", "message", "stop_reason", "ended_at")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Allocation]:
        return allocations.summarised()

    @admin.display
    def name(self, allocation: Allocation) -> str:
        return instance_name(allocation.group, allocation.index, allocations.job_of(allocation))

    @admin.display
    def holds(self, allocation: Allocation) -> str:
        detail = allocations.detail(allocation, actions.view().snapshot, sensitive=False)
        return "\n".join(f"{held.resource}: {held.what}" for held in detail.holds)
