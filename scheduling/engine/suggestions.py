"""Smaller versions of a job that does not fit, each planned to see that it would."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from cluster.resources.kinds import WHOLE_CARD
from cluster.resources.units import UNITS, parse_amount, show_mib, show_thousandths
from cluster.value import Value
from cluster.words import counted
from scheduling.engine.planner import plan
from scheduling.engine.snapshot import Snapshot
from scheduling.engine.state import Progress
from scheduling.jobspec.spec import Group, JobSpec, Resources

_MAX_PLACEMENTS = 30_000  # In all the plans that are tried for one job.
_MAX_PLANS = 300
_MIN_MEMORY_MIB = 10
_GIB = 1024


class Edit(Value, frozen=True):
    """One attribute to set. `device` is the position of a `device` block in its task."""

    group: str
    task: str
    field: str
    value: int | float | str
    device: int | None = None


class Suggestion(Value, frozen=True):
    text: str
    edits: tuple[Edit, ...]


class _Setting(NamedTuple):
    group: Group
    edit: Edit
    words: str


class _Dial(NamedTuple):
    """One number in a group that could be turned down."""

    now: int
    least: int
    steps: Sequence[int]  # Round numbers are tried first.
    set_to: Callable[[int], _Setting]


def suggest(snapshot: Snapshot, job: JobSpec) -> list[Suggestion]:
    return _Search(snapshot, job).run()


class _Search:
    def __init__(self, snapshot: Snapshot, job: JobSpec) -> None:
        self._snapshot, self._job = snapshot, job
        instances = sum(group.count for group in job.groups) or 1
        if job.type.on_every_node:
            instances *= max(1, len(snapshot.nodes))
        self._plans_left = max(20, min(_MAX_PLANS, _MAX_PLACEMENTS // instances))

    def run(self) -> list[Suggestion]:
        """One change for each group that does not fit. With several such groups, one way only."""
        stuck = self._unplaced(self._job)
        groups = [group for group in self._job.groups if group.name in stuck]
        job, chosen = self._job, list[_Setting]()
        for group in groups[:-1]:
            stuck.discard(group.name)
            setting = next(self._settings(job, group, stuck), None)
            if setting is None:
                return []
            job = _with_group(job, setting.group)
            chosen.append(setting)
        ways = (
            [*chosen, last] for group in groups[-1:] for last in self._settings(job, group, set())
        )
        return [self._suggestion(settings) for settings in ways]

    def _settings(self, job: JobSpec, group: Group, may_wait: set[str]) -> Iterator[_Setting]:
        for dial in _dials(job, group):

            def fits(value: int, dial: _Dial = dial) -> bool:
                changed = _with_group(job, dial.set_to(value).group)
                return self._plans_left > 0 and self._unplaced(changed) <= may_wait

            if dial.now > dial.least and fits(dial.least):
                yield dial.set_to(_highest(dial, fits))

    def _unplaced(self, job: JobSpec) -> set[str]:
        self._plans_left -= 1
        return {left.group for left in plan(self._snapshot, job, Progress(at_once=True)).unplaced}

    def _suggestion(self, settings: Sequence[_Setting]) -> Suggestion:
        def words(setting: _Setting) -> str:
            is_one_task = setting.edit.task and len(setting.group.tasks) > 1
            owner = [setting.group.name] * (len(self._job.groups) > 1) + [setting.edit.task] * bool(
                is_one_task
            )
            return f"{setting.words} for {'/'.join(owner)}" if owner else setting.words

        text = "fits with " + " and ".join(map(words, settings))
        return Suggestion(text, tuple(setting.edit for setting in settings))


def _highest(dial: _Dial, fits: Callable[[int], bool]) -> int:
    """The highest multiple of the roundest step that fits. The least value is known to."""
    for step in dial.steps:
        low, high, best = dial.least // step + 1, (dial.now - 1) // step, 0
        while low <= high:
            middle = (low + high) // 2
            low, high, best = (
                (middle + 1, high, middle) if fits(middle * step) else (low, middle - 1, best)
            )
        if best:
            return best * step
    return dial.least


def _with_group(job: JobSpec, changed: Group) -> JobSpec:
    return replace(job, groups=tuple(changed if g.name == changed.name else g for g in job.groups))


def _dials(job: JobSpec, group: Group) -> Iterator[_Dial]:
    def count(value: int) -> _Setting:
        edit = Edit(group.name, "", "count", value)
        return _Setting(replace(group, count=value), edit, f"count {value:,}")

    if not job.type.on_every_node:
        yield _Dial(group.count, 1, (1,), count)
    for position in range(len(group.tasks)):
        yield from _TaskDials(group, position).all()


class _TaskDials:
    def __init__(self, group: Group, position: int) -> None:
        self._group, self._task = group, group.tasks[position]
        self._asked = self._task.resources

    def all(self) -> Iterator[_Dial]:
        asked, sizes = self._asked, (_GIB, 64)
        yield _Dial(asked.memory_mib, _MIN_MEMORY_MIB, sizes, self._memory)
        yield _Dial(asked.memory_max_mib, asked.memory_mib, sizes, self._memory_max)
        yield _Dial(asked.cpu_mhz, 1, (100, 10), self._cpu)
        yield _Dial(asked.cores, 1, (1,), self._cores)
        for position, device in enumerate(asked.devices):
            yield _Dial(device.count, 1, (1,), partial(self._cards, position))
            yield _Dial(device.memory_mib, 64, sizes, partial(self._card_memory, position))
            yield _Dial(device.thousandths, 10, (50, 10), partial(self._share, position))
        for name, written in asked.custom.items():
            if dial := self._custom(name, written):
                yield dial

    def _memory(self, mib: int) -> _Setting:
        return self._set(
            replace(self._asked, memory_mib=mib), "memory", mib, f"{show_mib(mib)} of memory"
        )

    def _memory_max(self, mib: int) -> _Setting:
        changed = replace(self._asked, memory_max_mib=mib)
        return self._set(changed, "memory_max", mib, f"memory_max {show_mib(mib)}")

    def _cpu(self, mhz: int) -> _Setting:
        return self._set(replace(self._asked, cpu_mhz=mhz), "cpu", mhz, f"{mhz:,} MHz of CPU")

    def _cores(self, cores: int) -> _Setting:
        return self._set(replace(self._asked, cores=cores), "cores", cores, counted(cores, "core"))

    def _cards(self, position: int, count: int) -> _Setting:
        words = f"{count} of {self._asked.devices[position].name}"
        return self._set(
            self._device(position, count=count), "device.count", count, words, position
        )

    def _card_memory(self, position: int, mib: int) -> _Setting:
        changed, words = self._device(position, memory_mib=mib), f"{show_mib(mib)} of a card"
        return self._set(changed, "device.memory", show_mib(mib), words, position)

    def _share(self, position: int, thousandths: int) -> _Setting:
        changed, share = self._device(position, thousandths=thousandths), thousandths / WHOLE_CARD
        return self._set(changed, "device.share", share, f"{share} of a card", position)

    def _custom(self, name: str, written: str | tuple[str, ...]) -> _Dial | None:
        try:
            amount = parse_amount(str(written))
        except ValueError:
            return None  # A list, or the option of an enum.

        def set_to(whole: int) -> _Setting:
            text = show_thousandths(int(whole * 1000 * UNITS[amount.unit].factor), amount.unit)
            changed = replace(self._asked, custom=self._asked.custom | {name: text})
            return self._set(changed, name, text if amount.unit else whole, f"{name} = {text}")

        return _Dial(-(-amount.value // UNITS[amount.unit].factor), 1, (1,), set_to)

    def _device(self, position: int, **changes: int) -> Resources:
        devices = list(self._asked.devices)
        devices[position] = replace(devices[position], **changes)
        return replace(self._asked, devices=tuple(devices))

    def _set(
        self,
        asked: Resources,
        field: str,
        value: float | str,
        words: str,
        device: int | None = None,
    ) -> _Setting:
        task = replace(self._task, resources=asked)
        tasks = tuple(task if it is self._task else it for it in self._group.tasks)
        # Other resources mean that running instances are replaced.
        group = replace(self._group, tasks=tasks, runtime=f"{self._group.runtime} changed")
        return _Setting(
            group, Edit(group.name, task.name, f"resources.{field}", value, device), words
        )
