"""What the server said that a change would do, or did. Each exits 2 if work is left unplaced."""

import msgspec

from bayplan.cli import server
from bayplan.cli.listings import job_name, show_allocations
from bayplan.cli.output import NotAllPlaced, Toned, heading, moment, notices, print_json, say, tally
from bayplan.cli.server import Reply
from cluster.problems import InvalidInput, Problem

WAIT_S = 30  # The longest that the server holds one request.


def report_preview(reply: Reply, *, as_json: bool, verbose: bool = False) -> None:
    if as_json:
        print_json(
            reply["plan"] | {key: reply[key] for key in reply if key not in ("plan", "type")}
        )
    else:
        _show_preview(reply, verbose)
    if reply["plan"]["unplaced"] or (reply["forecast"] or {}).get("unplaced"):
        raise NotAllPlaced


def report_change(reply: Reply, *, as_json: bool) -> None:
    """A stop, a scaling, a revert or a promotion, whether previewed or made."""
    if "submitted" not in reply:
        return report_preview(reply, as_json=as_json)
    if as_json:
        print_json(reply["submitted"] | reply["plan"])
    else:
        from bayplan.cli.plans import plan_from, show_plan

        show_plan(
            plan_from(reply["plan"]), about=f"applied; version {reply['submitted']['version']}"
        )
    if reply["plan"]["unplaced"]:
        raise NotAllPlaced
    return None


def report_submission(reply: Reply, *, detach: bool, as_json: bool) -> None:
    """A job that was stored. Unless detached, this waits for its first evaluation."""
    name = Toned(f'Job "{job_name(reply["job"], reply["namespace"])}"', "strong")
    stored = (
        f" {'is stored as' if reply['changed'] else 'is unchanged at'} version {reply['version']}"
    )
    if detach:
        return print_json(reply) if as_json else say(name, stored)
    evaluation = _evaluated(reply)
    if evaluation["error"]:
        raise InvalidInput(
            Problem(f"{name.text}{stored}, but planning failed: {evaluation['error']}")
        )
    scope = {"job": reply["job"], "namespace": reply["namespace"], "evaluation": evaluation["id"]}
    placed = list(server.listed("allocations", **scope)) if evaluation["placed"] else []
    if as_json:
        outcome = {"evaluation": evaluation, "placed": placed, "unplaced": evaluation["unplaced"]}
        print_json(reply | outcome)
    else:
        counts = {done: evaluation[done] for done in ("placed", "updated", "stopped", "preempted")}
        counts["left for later steps"] = evaluation["deferred"]
        say(name, stored, f": {tally(counts)}" if tally(counts) else "")
        _show_evaluation(evaluation, placed)
    if evaluation["unplaced"]:
        raise NotAllPlaced
    return None


def report_unplaced(unplaced: list[Reply]) -> None:
    if unplaced:
        from bayplan.cli.plans import show_unplaced
        from scheduling.engine.result import Unplaced

        show_unplaced(msgspec.convert(unplaced, list[Unplaced]))


def _show_preview(reply: Reply, verbose: bool) -> None:
    from bayplan.cli.diffs import diff_from
    from bayplan.cli.plans import plan_from, show_plan, show_unplaced, summary

    is_new = reply["version"] is None
    about = "new" if is_new else f"an update of version {reply['version']}"
    plan, diff = plan_from(reply["plan"]), () if is_new else diff_from(reply["diff"])
    show_plan(plan, about=about, diff=diff, verbose=verbose)
    if reply["forecast"]:
        forecast = plan_from(reply["forecast"])
        heading("Forecast")
        say(f"  Over the whole rollout: {summary(forecast)}")
        show_unplaced(() if forecast.unplaced == plan.unplaced else forecast.unplaced)
    say()
    if reply["next_launch"]:
        say(f"This is the plan for one launch. The next is at {moment(reply['next_launch'])}.")
    say(Toned(f"Nothing was changed. The job's check index is {reply['modify_index']}.", "faint"))


def _evaluated(reply: Reply) -> Reply:
    evaluation: Reply = reply["evaluation"] or {"evaluated": False}
    while not evaluation["evaluated"]:
        say(
            Toned("Waiting for a worker to plan it. It stays stored if you stop.", "faint"),
            err=True,
        )
        evaluation = server.get(f"evaluations/{reply['evaluation_id']}", wait=WAIT_S)
    return evaluation


def _show_evaluation(evaluation: Reply, placed: list[Reply]) -> None:
    show_allocations(sorted(placed, key=lambda each: (each["group"], each["index"])))
    report_unplaced(evaluation["unplaced"])
    if evaluation["notices"]:
        say()
        notices(evaluation["notices"])
