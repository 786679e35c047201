"""Why one node was or was not chosen."""

from scheduling.engine.explain import reasons_on
from scheduling.engine.planner import NEW, begin
from scheduling.engine.result import NodeVerdict, StopCause
from scheduling.engine.snapshot import Snapshot
from scheduling.engine.state import Progress
from scheduling.jobspec.spec import JobSpec


def judge(
    snapshot: Snapshot, job: JobSpec, node: str, progress: Progress = NEW
) -> tuple[NodeVerdict, ...]:
    """For each group, how the node stands when the group's first instance is placed."""
    row = snapshot.fleet.row[node]
    planners, draft = begin(snapshot, job, progress)
    verdicts = []
    for planner in planners:
        group, changes = planner.group, planner.changes
        trial = draft.fork()
        if not (group.name in progress.holds and changes.missing):  # No old one gives way to it.
            trial.stop(changes.outdated + changes.leaving, StopCause.REPLACED)
        placer = planner.placer(trial)
        if reasons := reasons_on(placer, row):
            verdicts.append(NodeVerdict(group.name, node, tuple(reasons)))
        else:
            ranking = next(ranking for ranking in placer.rankings if ranking.open[row])
            keys = placer.keys(ranking)
            rank = 1 + int((keys < keys[row]).sum() + (keys[:row] == keys[row]).sum())
            verdicts.append(NodeVerdict(group.name, node, (), placer.terms(ranking, row), rank))
        draft = planner.run(draft)
    return tuple(verdicts)
