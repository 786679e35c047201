"""What the engine is told about the cluster and about a job's past."""

from enum import StrEnum
from typing import Self

from cluster.nodespec.spec import NodeSpec
from cluster.resources.booking import Booking
from cluster.value import Value
from cluster.words import instance_name
from scheduling.jobspec.spec import Group, JobKey, JobSpec, JobType


class NodeStatus(StrEnum):
    """Only a ready node takes new work."""

    READY = "ready"
    INELIGIBLE = "ineligible"
    SET_ASIDE = "set_aside"
    DRAINING = "draining"
    LOST = "lost"


class Node(Value, frozen=True):
    spec: NodeSpec
    status: NodeStatus = NodeStatus.READY
    keeps_system_jobs: bool = False  # Its drain leaves them running.


class Phase(StrEnum):
    """An allocation that has ended is not in the snapshot at all."""

    WANTED = "wanted"
    STOPPING = "stopping"  # A successor may reserve what it holds.
    LOST = "lost"  # It is replaced, and keeps what it holds.


class Gang(StrEnum):
    """Which instances are of no use without each other."""

    GROUP = "group"
    JOB = "job"


class Owner(Value, frozen=True):
    """The group, as of one job version, that allocations belong to. They share one of these."""

    job: JobKey
    family: JobKey
    group: str
    priority: int = 50
    runtime: str = ""
    digest: str = ""
    foreign: bool = False  # Something else placed it, so it is never stopped.
    type: JobType = JobType.SERVICE
    gang: Gang | None = None

    @classmethod
    def of(cls, job: JobSpec, group: Group) -> Self:
        return cls(
            job.key,
            job.family,
            group.name,
            job.priority,
            group.runtime,
            group.digest,
            type=job.type,
            gang=Gang.JOB if job.gang else Gang.GROUP if group.gang else None,
        )


class Allocation(Value, frozen=True):
    id: int
    owner: Owner
    index: int
    node: str
    booking: Booking
    phase: Phase = Phase.WANTED
    healthy: bool = False  # A rollout or a migration waits for this.
    canary: bool = False

    @property
    def name(self) -> str:
        return instance_name(self.owner.group, self.index, self.owner.job)


class Reservation(Value, frozen=True):
    """Room kept for a job that has waited long, from every job of no higher priority."""

    job: JobKey
    priority: int
    nodes: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()  # Cluster-wide ones.


# One instance of a group: its index, or for a system job its node's name.
Slot = tuple[str, int | str]


def slot_of(allocation: Allocation) -> Slot:
    owner = allocation.owner
    return owner.group, allocation.node if owner.type.on_every_node else allocation.index


class Version(Value, frozen=True):
    """An earlier version of a job."""

    number: int
    id: int
    spec: JobSpec

    def group(self, name: str) -> Group:
        return next(group for group in self.spec.groups if group.name == name)


class Hold(Value, frozen=True):
    """Keeps a group's instances at their versions: its rollout is halted, or is not promoted."""

    versions: dict[str, Version]  # By the group's digest in each. The current one is left out.
    ran: dict[Slot, str]  # The digest that each instance has, or had last.
    default: str  # The digest for any other instance, as when the group is scaled up.
    settled: frozenset[Slot] = frozenset()  # As in `Progress`, for instances of `versions`.

    def version_of(self, slot: Slot) -> Version | None:
        return self.versions.get(self.ran.get(slot, self.default))

    def is_spare(self, allocation: Allocation) -> bool:
        """Whether it is a canary beside the slot's own instance, which may be missing."""
        version = self.version_of(slot_of(allocation)) if allocation.canary else None
        owner = allocation.owner
        return version is not None and version.group(owner.group).runtime != owner.runtime


class Progress(Value, frozen=True):
    """How far a job has come. The default suits one that has never run."""

    settled: frozenset[Slot] = frozenset()  # Completed, failed for good, or backing off.
    failed_on: dict[Slot, str] = {}  # The node that a retry should keep away from.
    promoted: bool = False  # The canaries of this version have been accepted.
    halted: bool = False  # The rollout has failed or is paused: replace nothing more.
    holds: dict[str, Hold] = {}  # By group.
    moves: dict[int, str] = {}  # A rebalance: allocation id to its new node.
    at_once: bool = False  # Skip the waits of a rollout or a drain, to see where it ends.
    counted: bool = False  # `Snapshot.demand` includes this job's requests already.
