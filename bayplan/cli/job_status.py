"""How jobs stand: `job status`, `job history` and `queue`."""

from collections.abc import Sequence
from typing import Annotated

import typer

from bayplan.cli import output, server
from bayplan.cli.listings import job_name, show_allocations
from bayplan.cli.options import AsJson, JobId, Namespace, Verbose
from bayplan.cli.outcomes import report_unplaced
from bayplan.cli.output import Cell, Toned, facts, heading, moment, print_json, say, table, tally
from bayplan.cli.server import Reply


def status(
    job: Annotated[str | None, typer.Argument(metavar="JOB")] = None,
    namespace: Annotated[
        str | None, typer.Option("--namespace", "-namespace", envvar="BAYPLAN_NAMESPACE")
    ] = None,
    verbose: Verbose = False,
    as_json: AsJson = False,
) -> None:
    """List jobs, or show one with its allocations."""
    if job is None:
        jobs = list(server.listed("jobs", namespace=namespace, parent="", order="id"))
        return print_json(jobs) if as_json else _show_jobs(jobs)
    namespace = namespace or "default"
    detail = server.get(server.job_path(job), namespace=namespace)
    allocations = list(server.listed("allocations", job=job, namespace=namespace))
    is_template = detail["status"] == "scheduled" or detail["periodic"] or detail["parameterized"]
    children = list(server.listed("jobs", namespace=namespace, parent=job)) if is_template else []
    if as_json:
        return print_json(detail | {"allocations": allocations, "children": children})
    _show_job(detail)
    if children:
        heading("Launches")
        _show_jobs(children if verbose else children[: output.SHORT_LIST], indent="  ")
    live_first = sorted(allocations, key=lambda a: (a["phase"] == "ended", a["group"], a["index"]))
    show_allocations(live_first, verbose=verbose)
    return report_unplaced(detail["unplaced"])


def history(job: JobId, namespace: Namespace = "default", as_json: AsJson = False) -> None:
    """List a job's versions, the latest first, with what each changed."""
    versions = list(server.listed(server.job_path(job, "versions"), namespace=namespace))
    if as_json:
        return print_json(versions)
    from bayplan.cli.diffs import diff_from, show_diff

    for version in versions:
        marks = [mark for mark in ("current", "stable") if version[mark]]
        about = [moment(version["created_at"]), version["submitted_by"], version["note"], *marks]
        name = Toned(f"Version {version['version']}", "strong")
        say(name, Toned(f"  {', '.join(filter(None, about))}", "faint"))
        if version is not versions[-1]:
            show_diff(diff_from(version["diff"] or ()))
            say()
    return None


def queue(as_json: AsJson = False) -> None:
    """List the jobs that wait for room, in the order that they get it."""
    jobs = list(server.listed("queue"))
    if as_json:
        print_json(jobs)
    elif jobs:
        header = ("Job", "Group", "Count", "Priority", "Since", "Verdict", "Nearest miss")
        table((_waiting(job, group) for job in jobs for group in job["unplaced"]), header)
    else:
        say("Nothing is waiting.")


def _waiting(job: Reply, group: Reply) -> Sequence[Cell]:
    return (
        job_name(job["id"], job["namespace"]),
        group["group"],
        group["count"],
        job["priority"],
        moment(job["waiting_since"]),
        output.status(group["verdict"]),
        group["reasons"][0]["message"] if group["reasons"] else "",
    )


def _show_jobs(jobs: list[Reply], indent: str = "") -> None:
    if not jobs:
        say("There are no jobs.")
    rows = (
        (
            job_name(job["id"], job["namespace"]),
            job["type"],
            job["priority"],
            output.status(job["status"]),
            tally(job["counts"] | {"waiting": job["waiting"]}),
            moment(job["submitted_at"]),
        )
        for job in jobs
    )
    table(rows, ("Job", "Type", "Priority", "Status", "Instances", "Submitted"), indent)


def _show_job(job: Reply) -> None:
    say(Toned(f'Job "{job_name(job["id"], job["namespace"])}"', "strong"))
    entries = {
        "Status": output.status(job["status"]),
        "Error": job["error"],
        "Type": job["type"],
        "Priority": job["priority"],
        "Pool": job["pool"],
        "Version": job["version"],
        "Submitted": moment(job["submitted_at"]),
        "Next launch": moment(job["next_launch"]),
        "Rollout": _rollout(job["rollout"]) if job["rollout"] else "",
    }
    facts(entries, indent="  ")
    heading("Groups")
    rows = ((group["name"], group["count"], tally(group["counts"])) for group in job["groups"])
    table(rows, ("Name", "Count", "Allocations"), indent="  ")


def _rollout(rollout: Reply) -> Toned:
    if rollout.get("awaits_promotion"):
        return Toned("its canaries are healthy, and wait for `bayplan job promote`", "caution")
    shown = output.status(rollout["status"])
    return Toned(": ".join(filter(None, (shown.text, rollout.get("message")))), shown.tone)
