from django.db import OperationalError
from django.db.backends.utils import CursorWrapper

from accounts.actors import SYSTEM
from cluster.agent.protocol import (
    Acknowledged,
    AllocationStatus,
    Desired,
    Heartbeat,
    Refused,
    Report,
    RunState,
    Sample,
    Usage,
    encode,
)
from scheduling import actions
from scheduling.actions import hints
from scheduling.gateway import desired, hub
from scheduling.gateway.loops import each_or_all
from scheduling.models import Allocation
from tests.gateway.support import Executor, node, submit
from tests.support.processes import wait_for

PORT = 'network {\n port "http" { static = 8080 }\n }'


def running(executor, *arguments, **options):
    key = submit(*arguments, **options)
    (assignment,) = executor.expect(Desired).run
    assert executor.report(assignment.id, healthy=True) == []
    return key, assignment


def test_work_is_sent_once_and_its_status_is_stored_before_it_is_acknowledged(ready):
    executor = ready()
    _, first = running(executor, "first")
    assert Allocation.objects.get(pk=first.id).status == "running"
    submit("second")
    assert [assignment.job for assignment in executor.expect(Desired).run] == ["second"]


def test_a_new_connection_is_told_everything(url, ready):
    executor = ready()
    _, kept = running(executor, "kept")
    key, stopped = running(executor, "stopped")
    executor.socket.close()
    actions.stop_job(SYSTEM, key)
    told = Executor(url, executor.token, node()).welcomed()
    assert (told.run, list(told.stop)) == ((kept,), [stopped.id])


def test_a_lost_hint_only_delays_the_work(transactional_db, monkeypatch, request):
    monkeypatch.setattr(hub, "CATCH_UP_S", 0.1)
    executor = request.getfixturevalue("ready")()
    monkeypatch.setattr(hints, "EXECUTORS", "nobody-listens")
    submit()
    assert executor.expect(Desired).run


def test_an_update_in_place_is_sent_under_the_same_id(ready):
    executor = ready()
    _, before = running(executor)
    submit(task='kill_timeout = "9s"')
    (after,) = executor.expect(Desired).run
    assert (after.id, after.version, after.tasks[0].kill_timeout_s) == (before.id, 1, 9)


def test_a_successor_is_sent_only_once_its_predecessor_has_ended(url, ready):
    executor = ready()
    key, old = running(executor, group=PORT)
    actions.stop_job(SYSTEM, key)
    assert list(executor.expect(Desired).stop) == [old.id]
    submit(group=PORT)
    assert Allocation.objects.count() == 2

    executor = Executor(url, executor.token, node())
    assert executor.welcomed().run == ()
    early = executor.report(old.id, RunState.STOPPED, sequence=2)
    (new,) = (early[0] if early else executor.expect(Desired)).run
    assert new.id != old.id
    assert new.ports == old.ports


def test_a_secret_reaches_only_the_node_that_holds_it(url, ready):
    def declared(*items):
        return f'resource "key" {{\n type = "set"\n items = {list(items)}\n}}'.replace("'", '"')

    holder, other = ready("n1", declared("first-secret", "spare-secret")), ready("n2")
    submit(resources="key = 1")
    sent = holder.expect(Desired)
    assert sent.run[0].tasks[0].granted["NOMAD_RESOURCE_key"] == "first-secret"
    assert b"spare-secret" not in encode(sent)
    assert Executor(url, other.token, node("n2")).welcomed() == Desired(complete=True)


def test_a_node_cannot_report_on_anothers_work(ready):
    owner = ready("n1")
    _, assignment = running(owner)
    ready("n2").report(assignment.id, RunState.COMPLETE, sequence=9)
    assert Allocation.objects.get().status == "running"


def test_a_report_is_not_acknowledged_while_the_database_is_away(ready, monkeypatch):
    executor, attempts, report = ready(), [], actions.report

    def away_at_first(statuses):
        attempts.append(statuses)
        if len(attempts) == 1:
            raise OperationalError("away")
        report(statuses)

    monkeypatch.setattr(actions, "report", away_at_first)
    executor.send(Report((AllocationStatus(1, 1, RunState.RUNNING),)))
    wait_for(lambda: attempts)
    executor.send(Report((AllocationStatus(2, 1, RunState.RUNNING),)))
    assert executor.receive() == Acknowledged({2: 1})


def test_one_bad_entry_holds_up_no_other():
    stored = []

    def store(batch):
        stored.extend([int(text) for text in batch.values()])

    refused = each_or_all(store, {"a": "1", "b": "two", "c": "3", "d": "4", "e": "5"})
    assert (list(refused), sorted(stored)) == (["b"], [1, 3, 4, 5])


def test_work_that_cannot_be_resolved_again_is_not_stopped(url, ready, monkeypatch):
    executor = ready()
    running(executor)
    _, sound = running(executor, "sound")
    resolve = desired.assignment
    monkeypatch.setattr(
        desired, "assignment", lambda held, *rest: resolve(held, *rest[: 3 * (held.id == sound.id)])
    )
    again = Executor(url, executor.token, node())
    again.receive()
    assert again.expect(Desired) == Desired((sound,), complete=False)


def test_heartbeats_and_samples_cost_no_queries(ready, monkeypatch):
    executor, queries, execute = ready(), [], CursorWrapper._execute
    monkeypatch.setattr(
        CursorWrapper, "_execute", lambda *call: queries.append(call[1]) or execute(*call)
    )
    for _ in range(500):
        executor.send(Heartbeat())
        executor.send(Sample(0, Usage(1, 1)))
    executor.report(1)
    assert 0 < len(queries) < 100


def test_a_silent_node_is_lost_and_told_to_stop_what_is_unwanted(
    transactional_db, settings, request
):
    settings.NODE_GRACE_S = 2
    url, executor = request.getfixturevalue("url"), request.getfixturevalue("ready")("n1")
    key, old = running(executor)
    refusal = executor.expect(Refused)
    assert (refusal.reason, refusal.retry) == ("this node was marked lost", True)
    actions.stop_job(SYSTEM, key)
    told = Executor(url, executor.token, node("n1")).welcomed()
    assert (told.run, list(told.stop)) == ((), [old.id])
