"""`bayplan simulate`: plans from files alone."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer

from bayplan.cli.files import read_text
from bayplan.cli.job_files import JobText
from bayplan.cli.options import AsJson, VarFiles, Variables, Verbose
from bayplan.cli.output import NotAllPlaced, notices, print_json, say
from cluster.problems import InvalidInput, Place, Problem

if TYPE_CHECKING:
    from scheduling.jobspec import FieldChange, Job


def simulate(
    files: Annotated[list[Path], typer.Argument(metavar="JOB", help="Job files, in order.")],
    cluster_file: Annotated[Path, typer.Option("--cluster", "-cluster", help="A cluster file.")],
    var: Variables = None,
    var_file: VarFiles = None,
    verbose: Verbose = False,
    as_json: AsJson = False,
) -> None:
    """Place jobs in order on the nodes of a cluster file. It needs no server."""
    from bayplan.cli.plans import show_plan
    from cluster.nodespec import read_cluster
    from scheduling import engine

    cluster = read_cluster(read_text(cluster_file), str(cluster_file))
    jobs = _read_jobs([JobText(file, var, var_file) for file in files])
    plans = list(engine.simulate(cluster, [job.spec for job in jobs]))
    steps = list(zip(plans, _changes(jobs), strict=True))
    notices(cluster.notices, err=True)
    if as_json:
        print_json([msgspec.structs.asdict(plan) | {"diff": diff or ()} for plan, diff in steps])
    else:
        for number, (plan, diff) in enumerate(steps):
            if number:
                say()
            about = "" if diff is None else "an update of the running job"
            show_plan(plan, about=about, diff=diff or (), verbose=verbose)
    if any(plan.unplaced for plan in plans):
        raise NotAllPlaced


def _read_jobs(texts: list[JobText]) -> list["Job"]:
    from scheduling.jobspec import check_parents, read_job

    declared = {name for text in texts for name in text.declared}
    jobs, problems = [], list[Problem]()
    for text in texts:
        for name in declared - text.declared:  # It is meant for another of the files.
            text.variables.pop(name, None)
        try:
            jobs.append(read_job(**text.arguments()))
        except InvalidInput as refusal:
            problems += refusal.problems
    if problems:
        raise InvalidInput(*problems)
    parents = {job.spec.id: job.spec.after for job in jobs}
    for text, job in zip(texts, jobs, strict=True):
        try:
            check_parents(job.spec, parents)
        except InvalidInput as refusal:
            start = Place(str(text.path), 1, 1)
            raise InvalidInput(*(Problem(p.message, start) for p in refusal.problems)) from None
    return jobs


def _changes(jobs: list["Job"]) -> list["tuple[FieldChange, ...] | None"]:
    """What each job changes in the one before it with its name, or None if it is the first."""
    from scheduling.jobspec import diff

    latest: dict[object, dict[str, Any]] = {}
    changes = []
    for job in jobs:
        earlier = latest.get(job.spec.key)
        changes.append(None if earlier is None else diff(earlier, job.document))
        latest[job.spec.key] = job.document
    return changes
