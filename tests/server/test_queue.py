import pytest

from cluster.nodespec.spec import SchedulerSpec
from cluster.resources.declaration import Declaration, ResourceType
from scheduling import actions, engine
from scheduling.actions import Submission
from scheduling.models import Job
from tests.server.site import ADMIN, job, node

GPUS = 'device "nvidia/gpu/L4" {\ncount = 2\nmemory = "24 GiB"\n}'
GPU = 'device "nvidia/gpu" {}\n'


@pytest.fixture
def planned(monkeypatch):
    """The names of the jobs that the engine is asked to plan."""
    names, plan = [], engine.plan

    def spy(snapshot, spec, *rest):
        names.append(spec.id)
        return plan(snapshot, spec, *rest)

    monkeypatch.setattr(engine, "plan", spy)
    return names


def test_l1_a_successor_starts_only_once_the_old_task_has_ended(site):
    site.join(node("n", GPUS))
    web = job("web", ask=GPU * 2, group='network {\nport "http" { static = 8080 }\n}')
    site.run(web)
    site.stop("web")
    site.submit(web)
    assert [a.status for a in site.allocations("web")] == ["blocked"]
    site.check()
    site.tell(site.allocations(phase="stopping"), "stopped")
    assert [a.status for a in site.allocations("web")] == ["pending"]


def test_a_successor_that_is_stopped_before_it_starts_never_reaches_its_node(site):
    site.join(node("n"))
    site.run(job("first", cpu=1000))
    site.stop("first")
    site.submit(job("second", cpu=1000))
    site.stop("second")
    site.submit(job("third", cpu=1000))
    site.check()
    site.tell(site.allocations("first", phase="stopping"), "stopped")
    assert site.job("second").status == "stopped"
    assert [a.status for a in site.allocations("third")] == ["pending"]


@pytest.mark.parametrize("type", ["system", "batch"])
@pytest.mark.parametrize("room", ["a stop", "a new node"])
def test_l2_waiting_jobs_wake_up(site, type, room):
    site.join(node("n"))
    site.run(job("web", cpu=1000))
    site.run(job("late", type=type))
    assert site.job("late").status == "waiting"
    site.stop("web") if room == "a stop" else site.join(node("new"))
    site.settle()
    assert [a.status for a in site.allocations("late")] == ["running"]


def test_a_gang_is_preempted_whole_as_shown_and_returns_whole(site):
    site.join(node("n", GPUS, count=2))
    actions.set_scheduler(ADMIN, SchedulerSpec(preemption=True))
    gang = "placement { gang = true }"
    site.run(job("train", type="batch", count=4, priority=20, ask=GPU, group=gang))
    members = [a.id for a in site.allocations("train")]
    actions.warm.forget()  # Another process must know the gang too.
    high = job("high", priority=90, ask=GPU)
    shown = actions.plan_job(ADMIN, high)
    assert [victim.id for victim in shown.plan.preempted] == members
    actions.apply_job(ADMIN, Submission(high), shown.token)
    site.settle()
    assert (site.allocations("train"), site.job("train").status) == ([], "waiting")
    site.stop("high")
    site.settle()
    assert [a.status for a in site.allocations("train")] == ["running"] * 4


def test_l3_preemption_frees_devices_and_the_victim_returns(site):
    site.join(node("n", GPUS))
    actions.set_scheduler(ADMIN, SchedulerSpec(preemption=True))
    site.run(job("low", type="batch", priority=20, ask='device "nvidia/gpu" { count = 2 }'))
    high = job("high", priority=90, ask=GPU * 2)
    shown = actions.plan_job(ADMIN, high)
    assert [victim.job for victim in shown.plan.preempted] == ["low"]
    actions.apply_job(ADMIN, Submission(high), shown.token)
    site.settle()
    assert len({card.id for card in site.allocations("high")[0].booking.cards}) == 2
    assert site.job("low").status == "waiting"
    assert site.allocations("low", phase="ended")[0].stop_reason == "Preempted by high"
    site.stop("high")
    site.settle()
    assert [a.status for a in site.allocations("low")] == ["running"]


def test_the_queue_goes_by_priority_then_age(site):
    site.join(node("n"))
    for name, priority in [("first", 50), ("old", 50), ("young", 50), ("urgent", 70)]:
        site.run(job(name, type="batch", cpu=1000, priority=priority))
        site.wait(seconds=1)
    assert [waiting.name for waiting in actions.queue()] == ["urgent", "old", "young"]
    order = []
    while running := site.allocations():
        order += [allocation.job.name for allocation in running]
        site.tell(running, "complete")
    assert order == ["first", "urgent", "old", "young"]


def test_room_from_a_scale_down_goes_to_the_queue_before_a_newcomer(site):
    site.join(node("n"))
    site.run(job("web", count=2, cpu=500))
    site.run(job("old", cpu=500))
    site.wait(seconds=1)
    batch = [job("web", count=1, cpu=500), job("new", cpu=500)]
    actions.submit_jobs(ADMIN, [Submission(each) for each in batch])
    assert (site.job("old").status, site.job("new").status) == ("running", "waiting")


def test_a_stream_of_small_jobs_does_not_starve_a_large_one(site):
    site.join(node("n"))
    site.run(job("small-0", type="batch", cpu=400))
    site.run(job("large", type="batch", cpu=1000))
    for turn in range(1, 8):
        site.run(job(f"small-{turn}", type="batch", cpu=400))
        site.wait(minutes=1)
        site.tell(site.allocations()[:1], "complete")
        if site.allocations("large"):
            break
    assert site.allocations("large")
    assert actions.view().snapshot.reservations == ()
    site.tell(site.allocations("large"), "complete")
    assert not actions.queue().exists()


def test_freeing_a_resource_plans_only_jobs_that_could_use_it(site, planned):
    site.join(node("n", GPUS))
    actions.set_resources(ADMIN, {"matlab": Declaration(type=ResourceType.SCALAR, amount="1")})
    site.run(job("model", type="batch", ask="matlab = 1"))
    site.run(job("train", type="batch", ask=GPU * 2))
    site.run(job("wants-licence", type="batch", ask="matlab = 1"))
    site.run(job("wants-gpu", type="batch", ask=GPU))
    site.run(job("never", type="batch", cpu=5000))
    planned.clear()
    site.tell(site.allocations("model"), "complete")
    assert sorted(planned) == ["model", "wants-licence"]
    assert site.allocations("wants-licence")


def test_waiting_jobs_that_ask_the_same_share_one_refusal(site, planned, monkeypatch):
    monkeypatch.setattr("scheduling.actions.evaluations.BATCH", 8)
    site.join(node("n", GPUS))
    jobs = [job(f"train-{n}", type="batch", ask=GPU, image=f"image-{n}") for n in range(30)]
    actions.submit_jobs(ADMIN, [Submission(each) for each in jobs])
    planned.clear()
    site.tell(site.allocations("train-0"), "complete")
    assert site.allocations("train-2")
    assert actions.queue().count() == 27
    assert len(planned) < 6
    assert "train-0/" not in str(site.job("train-3").unplaced)  # The front has fresh reasons.
    for _ in range(15):
        site.tell(site.allocations(), "complete")
    assert Job.objects.filter(status="complete").count() == 30
