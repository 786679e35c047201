import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest
from channels.layers import get_channel_layer
from django.db import IntegrityError, connection, connections, transaction
from django.test.utils import CaptureQueriesContext

from scheduling import actions
from scheduling.actions import Submission, allocations, hints, sharing, warm
from scheduling.actions.change import changing
from scheduling.models import Allocation, Evaluation, Job, JobVersion, with_prefix
from tests.server.invariants import contents
from tests.server.site import ADMIN, job, node
from tests.support.processes import wait_for

PORT = 'network {\nport "http" { static = 80 }\n}'


def test_the_database_refuses_a_second_holder(site):
    site.join(node("n"))
    site.run(job("web", group=PORT))
    with pytest.raises(IntegrityError), changing() as change:
        allocations.take_holdings(change, change.snapshot.allocations())


def test_another_process_catches_up_by_revision(site):
    site.join(node("n", count=3))
    site.run(job("web", count=3))
    behind = actions.view()
    actions.drain_nodes(ADMIN, ["n-0"])
    site.settle()
    actions.remove_nodes(ADMIN, ["n-0"])
    site.run(job("api"))
    assert contents(warm._catch_up(behind).snapshot) == contents(actions.view().snapshot)

    site.wait(days=2)
    actions.collect()
    assert actions.position().horizon > behind.revision
    assert contents(warm._catch_up(behind).snapshot) == contents(actions.view().snapshot)


def test_a_rolled_back_action_leaves_no_trace_in_the_snapshot(site):
    site.join(node("n"))
    with transaction.atomic():
        actions.apply_job(ADMIN, Submission(job("undone")), "")
        assert len(list(actions.view().snapshot.allocations())) == 1
        transaction.set_rollback(True)
    site.run(job("web", count=2))
    assert {a.owner.job.id for a in actions.view().snapshot.allocations()} == {"web"}


def test_the_sweep_finds_work_whose_message_was_lost(site, monkeypatch):
    site.join(node("n"))
    with monkeypatch.context() as patch:
        patch.setattr(actions, "run_evaluations", lambda: None)
        site.submit(job("web"))
    assert site.job("web").status == "pending"
    site.wait(seconds=0.1)
    assert site.job("web").status == "pending"  # The message may still be on its way.
    site.wait(seconds=1)
    assert site.job("web").status == "running"
    actions.run_evaluations()  # A message that comes late does nothing.
    assert len(site.allocations("web")) == 1
    site.submit(job("api"))
    assert len(site.allocations("api")) == 1


def test_concurrent_submits_never_share_a_port(site, monkeypatch):
    # As between processes, only the database's lock is left to keep them apart.
    monkeypatch.setattr("scheduling.actions.change._take_turn", nullcontext)
    site.join(node("n", count=5))

    def submit(new):
        try:
            actions.apply_job(ADMIN, Submission(new), "")
            actions.plan_job(ADMIN, new)
        finally:
            connections.close_all()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(submit, [job(f"web-{n}", group=PORT) for n in range(12)]))
    assert sorted(site.spread(None).values()) == [1] * 5


def submit_together(requests):
    """Hold the requests until all are waiting, and return each one's answer or error."""

    def submit(request):
        submission, key = request
        try:
            return actions.submit_jobs(ADMIN, [submission], idempotency_key=key)[0]
        except actions.Conflict as refusal:
            return refusal
        finally:
            connections.close_all()

    with ThreadPoolExecutor(len(requests)) as pool:
        with sharing._leading:
            answers = pool.map(submit, requests)
            wait_for(lambda: len(sharing._waiting) == len(requests))
        return list(answers)


def test_requests_that_arrive_together_share_a_commit(site):
    answers = submit_together([(Submission(job(name)), "") for name in "abc"])
    assert [answer.job for answer in answers] == ["a", "b", "c"]
    assert len({answer.modify_index for answer in answers}) == 1
    answers = submit_together([(Submission(job("a", count=count)), "") for count in (2, 3)])
    assert len({answer.modify_index for answer in answers}) == 2


def test_a_refusal_or_a_repeat_in_a_shared_commit_affects_no_other_request(site):
    site.join(node("n"))
    web, stale = Submission(job("web")), Submission(job("api"), check_index=7)
    accepted, refused = submit_together([(web, ""), (stale, "")])
    assert (accepted.job, type(refused)) == ("web", actions.Conflict)
    first, again = submit_together([(Submission(job("db")), "key")] * 2)
    assert first == again
    assert sorted(job.name for job in Job.objects.all()) == ["db", "web"]


def test_a_batch_takes_the_same_few_queries_however_large(site, monkeypatch):
    monkeypatch.setattr("scheduling.actions.evaluations.BATCH_S", 60)
    site.join(node("n", count=20))

    def queries(jobs):
        with CaptureQueriesContext(connection) as captured:
            actions.submit_jobs(ADMIN, [Submission(each) for each in jobs])
        return [query["sql"] for query in captured]

    few = queries([job(f"few-{n}", cpu=10) for n in range(2)])
    many = queries([job(f"many-{n}", cpu=10, count=5) for n in range(15)])
    assert len(site.allocations()) == 77
    assert len(many) <= len(few) < 25
    assert not [sql for sql in many if "FROM scheduling_allocation" in sql]


def test_hints_name_only_the_nodes_concerned(site):
    site.join(node("used"), node("idle", cpu=50))
    layer = get_channel_layer()

    def submit():
        site.submit(job("web"))
        connections.close_all()
        return actions.position().revision

    async def listen():
        channel = await layer.new_channel()
        await layer.group_add(hints.EXECUTORS, channel)
        try:
            await asyncio.to_thread(site.submit, job("first"))
            await layer.receive(channel)  # The join's hint may be merged into this one.
            revision = await asyncio.to_thread(submit)
            while (hint := await layer.receive(channel))["revision"] < revision:
                pass
            return hint
        finally:
            await layer.group_discard(hints.EXECUTORS, channel)
            await asyncio.to_thread(connections.close_all)

    assert asyncio.run(asyncio.wait_for(listen(), 30))["nodes"] == ["used"]


def test_public_ids_are_found_by_any_prefix(site):
    site.join(node("n"))
    site.submit(job("web", count=9))
    rows = Allocation.objects.all()
    for allocation in rows:
        assert [len(part) for part in allocation.public_id.split("-")] == [8, 4, 4, 4, 12]
        for length in (0, 1, 4, 8, 9, 13, 36):
            prefix = allocation.public_id[:length]
            expected = {a for a in rows if a.public_id.startswith(prefix)}
            assert set(with_prefix(rows, prefix.upper())) == expected
    assert not with_prefix(rows, "zz")
    assert not with_prefix(rows, rows[0].public_id[:-1] + "x")


def test_finished_work_is_collected_and_live_work_is_not(site):
    site.join(node("n"))
    site.run(job("sum", type="batch", count=2))
    site.tell(site.allocations(index=0), "complete")
    site.run(job("done", type="batch"))
    site.tell(site.allocations("done"), "complete")
    for count in range(25):
        site.submit(job("web", count=1 + count % 2))
    site.settle()

    site.wait(hours=25)
    actions.collect()
    assert not site.allocations(phase="ended")
    assert Evaluation.objects.count() == Job.objects.count() == 3
    assert sorted(v.number for v in site.job("web").versions.all()) == [0, *range(5, 25)]
    site.submit(job("sum", type="batch", count=2))
    assert [a.index for a in site.allocations("sum")] == [1]

    site.wait(days=7)
    actions.collect()
    assert {version.job.name for version in JobVersion.objects.all()} == {"sum", "web"}
