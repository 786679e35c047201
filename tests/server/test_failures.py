import pytest

from cluster.agent.protocol import AllocationStatus, RunState
from scheduling import actions
from scheduling.jobspec.spec import Reschedule
from scheduling.lifecycle.outcomes import delay_s
from scheduling.models import Allocation
from tests.server.site import ADMIN, job, key, node

DELAYS = {
    "constant": [5, 5, 5, 5, 5, 5],
    "exponential": [5, 10, 20, 30, 30, 30],
    "fibonacci": [5, 5, 10, 15, 25, 30],
}


@pytest.mark.parametrize(("function", "delays"), DELAYS.items())
def test_delays(function, delays):
    policy = Reschedule(delay_s=5, delay_function=function, max_delay_s=30)
    assert [delay_s(policy, streak) for streak in range(1, 7)] == delays


def test_a_failed_service_backs_off_and_tries_another_node(site):
    site.join(node("n", count=2))
    site.run(job("web"))
    for attempt, delay in enumerate([30, 60, 120], start=1):
        [failed] = site.allocations("web")
        site.tell([failed], "failed")
        site.wait(seconds=delay - 1)
        assert site.allocations("web") == []
        site.wait(seconds=1)
        [retry] = site.allocations("web")
        assert (retry.attempt, retry.node == failed.node) == (attempt, False)


def test_a_batch_job_fails_when_its_attempts_run_out_and_reruns_only_what_failed(site):
    site.join(node("n"))
    batch = job("sum", type="batch", count=2)
    site.run(batch)
    site.tell(site.allocations(index=0), "complete")
    site.tell(site.allocations(index=1), "failed")
    site.wait(seconds=5)
    site.tell(site.allocations(index=1), "failed")
    assert site.job("sum").status == "failed"

    site.run(batch)
    assert [a.index for a in site.allocations("sum")] == [1]
    site.tell(site.allocations(), "complete")
    assert site.job("sum").status == "complete"
    site.run(batch)
    assert site.allocations("sum") == []


def test_what_is_handed_back_is_placed_again_and_has_not_failed(site):
    site.join(node("n", count=2))
    site.submit(job("web", group="reschedule {\nattempts = 0\nunlimited = false\n}"))
    for delay in (1, 2, 4):
        [returned] = site.allocations("web")
        site.tell([returned], "stopped", handed_back=True)
        site.wait(seconds=delay - 0.5)
        assert site.allocations("web") == []
        site.wait(seconds=0.5)
        [again] = site.allocations("web")
        assert (again.attempt, again.node == returned.node) == (0, False)
    assert site.job("web").rollout.status == "running"


def test_scaling_a_batch_job_runs_only_the_new_instances(site):
    site.join(node("n"))
    site.run(job("sum", type="batch"))
    site.tell(site.allocations(), "complete")
    actions.scale_job(ADMIN, key("sum"), "main", 2)
    assert [a.index for a in site.allocations("sum")] == [1]


def test_a_sysbatch_job_runs_once_on_each_node(site):
    site.join(node("n", count=2))
    site.run(job("tidy", type="sysbatch"))
    site.tell(site.allocations(node="n-0"), "complete")
    site.join(node("late"))
    assert site.spread("tidy") == {"n-1": 1, "late": 1}
    site.tell(site.allocations(), "complete")
    site.join(node("later"))
    assert (site.job("tidy").status, site.allocations()) == ("complete", [])


def test_late_repeated_and_misdirected_reports_change_nothing(site):
    site.join(node("n", count=2))
    site.submit(job("web"))
    [web] = site.allocations()
    other = "n-1" if web.node == "n-0" else "n-0"
    running = AllocationStatus(web.id, 5, RunState.RUNNING, healthy=True)
    actions.report({web.node: [running]})
    before = actions.position().revision
    actions.report({web.node: [running, AllocationStatus(web.id + 99, 1, RunState.FAILED)]})
    actions.report({web.node: [AllocationStatus(web.id, 4, RunState.PENDING, healthy=False)]})
    actions.report({other: [AllocationStatus(web.id, 9, RunState.FAILED)]})
    assert actions.position().revision == before

    for _ in range(2):
        actions.report({web.node: [AllocationStatus(web.id, 0, RunState.FAILED)]})
    assert Allocation.objects.get().status == "failed"
    assert [failure.streak for failure in site.job("web").outcomes.failures] == [1]


def test_a_node_where_unrelated_jobs_fail_to_start_is_set_aside_for_a_while(site):
    site.join(node("bad"))
    for name in "abc":
        site.submit(job(name))
    site.join(node("good"))
    for name in "abc":
        assert site.status("bad") == "ready"
        site.tell(site.allocations(name), "failed", failed_to_start=True)
    assert site.status("bad") == "set_aside"
    site.wait(minutes=1)
    assert {a.node for a in site.allocations()} == {"good"}
    site.wait(minutes=5)
    assert site.status("bad") == "ready"


def test_broken_jobs_do_not_set_aside_healthy_nodes(site):
    site.join(node("n", count=3))
    site.submit(job("encode", type="batch", top="parameterized {}"))
    for _ in range(6):
        actions.dispatch_job(ADMIN, key("encode"))
    for name in "abc":
        site.submit(job(name, count=3, group="placement { max_per_node = 1 }"))
    site.tell(site.allocations(), "failed", failed_to_start=True)
    assert {site.status(f"n-{n}") for n in range(3)} == {"ready"}
