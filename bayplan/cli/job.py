"""`bayplan job`: reading, planning and changing jobs."""

from pathlib import Path
from typing import Annotated

import typer

from bayplan.cli import job_status, server
from bayplan.cli.files import read_bytes
from bayplan.cli.job_files import JobText
from bayplan.cli.options import (
    AsJson,
    Detach,
    JobFile,
    JobId,
    Namespace,
    Preview,
    VarFiles,
    Variables,
    Verbose,
    assignments,
)
from bayplan.cli.outcomes import WAIT_S, report_change, report_preview, report_submission
from bayplan.cli.output import print_json
from cluster.problems import InvalidInput, Problem

app = typer.Typer(help="Plan, run and change jobs.", no_args_is_help=True)


@app.command()
def parse(
    file: JobFile, var: Variables = None, var_file: VarFiles = None, as_json: AsJson = True
) -> None:
    """Print a job as Nomad's JSON. It needs no server."""
    from scheduling.jobspec import read_document

    print_json({"Job": read_document(**JobText(file, var, var_file).arguments())})


@app.command()
def plan(
    file: JobFile,
    var: Variables = None,
    var_file: VarFiles = None,
    verbose: Verbose = False,
    as_json: AsJson = False,
) -> None:
    """Show what running a job would do. Exits with 2 if not all of it can be placed."""
    reply = server.post("plan", JobText(file, var, var_file).request())
    report_preview(reply, as_json=as_json, verbose=verbose)


@app.command()
def run(
    file: JobFile,
    var: Variables = None,
    var_file: VarFiles = None,
    check_index: Annotated[
        int | None,
        typer.Option(
            "--check-index", "-check-index", help="Refuse if the job has changed since that plan."
        ),
    ] = None,
    detach: Detach = False,
    as_json: AsJson = False,
) -> None:
    """Submit a job. Exits with 2 if not all of it is placed; the rest waits in the queue."""
    body = JobText(file, var, var_file).request() | {"check_index": check_index}
    reply = server.post("jobs", body, once=True, wait=0 if detach else WAIT_S)
    report_submission(reply, detach=detach, as_json=as_json)


app.command()(job_status.status)
app.command()(job_status.history)


@app.command()
def stop(
    job: JobId,
    purge: Annotated[bool, typer.Option("--purge", "-purge", help="Delete it too.")] = False,
    preview: Preview = False,
    namespace: Namespace = "default",
    as_json: AsJson = False,
) -> None:
    """Stop a job."""
    _change(job, "stop", {"purge": purge, "dry_run": preview}, namespace, as_json)


@app.command()
def dispatch(
    job: JobId,
    payload: Annotated[Path | None, typer.Argument(help='A file; "-" for stdin.')] = None,
    meta: Annotated[list[str] | None, typer.Option("--meta", "-meta", metavar="KEY=VALUE")] = None,
    detach: Detach = False,
    preview: Preview = False,
    namespace: Namespace = "default",
    as_json: AsJson = False,
) -> None:
    """Start one run of a parameterized job."""
    body = {"meta": assignments("--meta", meta), "payload": read_bytes(payload) if payload else b""}
    if preview:
        _change(job, "plan-child", body, namespace, as_json)
        return
    path, wait = server.job_path(job, "dispatch"), 0 if detach else WAIT_S
    reply = server.post(path, body, once=True, namespace=namespace, wait=wait)
    report_submission(reply, detach=detach, as_json=as_json)


@app.command()
def scale(
    job: JobId,
    target: Annotated[list[str], typer.Argument(metavar="[GROUP] COUNT")],
    preview: Preview = False,
    namespace: Namespace = "default",
    as_json: AsJson = False,
) -> None:
    """Change the count of a group. A job with one group need not name it."""
    *groups, count = target
    if len(groups) > 1 or not (count.isdecimal() and len(count) < 10):
        raise InvalidInput(Problem("write it as: bayplan job scale JOB [GROUP] COUNT"))
    if not groups:
        stored = server.get(server.job_path(job), namespace=namespace)
        groups = [group["name"] for group in stored["groups"]]
    if len(groups) != 1:
        raise InvalidInput(Problem(f"name one of the job's groups: {', '.join(groups)}"))
    body = {"group": groups[0], "count": int(count), "dry_run": preview}
    _change(job, "scale", body, namespace, as_json)


@app.command()
def revert(
    job: JobId,
    version: int,
    preview: Preview = False,
    namespace: Namespace = "default",
    as_json: AsJson = False,
) -> None:
    """Run an earlier version again, as a new one."""
    _change(job, "revert", {"version": version, "dry_run": preview}, namespace, as_json)


@app.command()
def promote(
    job: JobId, preview: Preview = False, namespace: Namespace = "default", as_json: AsJson = False
) -> None:
    """Accept a rollout's healthy canaries, and go on to replace the other instances."""
    _change(job, "promote", {"dry_run": preview}, namespace, as_json)


def _change(job: str, action: str, body: server.Reply, namespace: str, as_json: bool) -> None:
    reply = server.post(server.job_path(job, action), body, namespace=namespace)
    report_change(reply, as_json=as_json)
