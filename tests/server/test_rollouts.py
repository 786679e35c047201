import pytest

from scheduling import actions
from scheduling.models import JobVersion
from tests.server.site import ADMIN, job, key, node

WEB = key("web")


def web(image, update="", **options):
    return job("web", **{"count": 3, **options}, image=image, group=f"update {{\n{update}\n}}")


def starting(site):
    return site.allocations("web", healthy=None)


def test_a_rollout_replaces_max_parallel_at_a_time_as_they_turn_healthy(site):
    site.join(node("n"))
    site.run(web("a", "max_parallel = 2"))
    site.submit(web("b", "max_parallel = 2"))
    assert site.versions("web") == [0, 1, 1]
    site.tell(site.allocations(phase="stopping"), "stopped")
    site.tell(starting(site), "running")
    assert site.versions("web") == [0, 1, 1]
    site.tell(starting(site)[:1], "running", healthy=True)
    assert site.versions("web") == [1, 1, 1]
    assert site.job("web").rollout.status == "running"
    site.settle()
    assert (site.job("web").rollout.status, site.job("web").stable_version) == ("successful", 1)


def test_a_rollout_onto_its_own_gpus_on_a_full_cluster_finishes(site):
    site.join(node("n", 'device "nvidia/gpu/L4" { count = 3 }', cpu=900))
    for image in "ab":
        site.run(web(image, cpu=300, ask='device "nvidia/gpu" {}'))
    assert site.versions("web") == [1, 1, 1]


def test_an_update_that_cannot_fit_leaves_the_old_version_until_it_can(site):
    site.join(node("n"))
    site.run(web("a"))
    site.run(web("b", cpu=2000))
    site.wait(hours=1)
    assert site.versions("web") == [0, 0, 0]
    site.join(node("large", cpu=8000))
    site.settle()
    assert site.versions("web") == [1, 1, 1]


def test_canaries_wait_for_promotion(site):
    site.join(node("n"))
    site.run(web("a", "canary = 1"))
    site.submit(web("b", "canary = 1"))
    with pytest.raises(actions.Conflict, match="canaries"):
        actions.promote_rollout(ADMIN, WEB)
    site.settle()
    site.wait(hours=1)
    assert site.versions("web") == [0, 0, 0, 1]
    assert site.job("web").rollout.awaits_promotion

    shown = actions.plan_promotion(ADMIN, WEB)
    assert shown.plan.stopped
    actions.promote_rollout(ADMIN, WEB, token=shown.token)
    site.settle()
    assert site.versions("web") == [1, 1, 1]
    assert site.job("web").rollout.status == "successful"


def test_healthy_canaries_promote_themselves_version_after_version(site):
    site.join(node("n"))
    for image in "abc":
        site.run(web(image, "canary = 2\nauto_promote = true"))
    assert site.versions("web") == [2, 2, 2]


@pytest.mark.parametrize("fault", ["unhealthy", "failed", "silent"])
def test_a_bad_version_is_reverted(site, fault):
    site.join(node("n"))
    site.run(web("good", "auto_revert = true"))
    site.submit(web("bad", "auto_revert = true"))
    site.tell(site.allocations(phase="stopping"), "stopped")
    if fault == "silent":
        site.wait(minutes=11)
    else:
        site.tell(starting(site), "failed" if fault == "failed" else "running", healthy=False)
    site.settle()
    assert JobVersion.objects.get(number=1).rollout.status == "failed"
    assert (site.job("web").version, site.job("web").rollout.status) == (2, "successful")
    images = [a.version.spec.groups[0].tasks[0].config["image"] for a in site.allocations("web")]
    assert images == ["good"] * 3


def test_a_change_in_place_restarts_nothing_and_is_judged_again(site):
    site.join(node("n"))
    site.run(web("a", "auto_revert = true"))
    running = site.allocations("web")
    site.submit(web("a", "auto_revert = true", priority=60))
    assert (starting(site), site.job("web").rollout.status) == (running, "running")
    site.tell(running[:1], "running", healthy=False)
    site.settle()
    assert (site.allocations("web"), site.job("web").priority) == (running, 50)
    assert site.job("web").rollout.status == "successful"


def test_an_automatic_revert_keeps_the_count_of_an_earlier_scale(site):
    site.join(node("n"))
    site.run(web("a"))
    actions.scale_job(ADMIN, WEB, "main", 5)
    site.submit(web("bad", "auto_revert = true", count=5))
    actions.fail_rollout(ADMIN, WEB)
    site.settle()
    assert len(site.allocations("web")) == 5


def test_a_stopped_version_is_not_revived_by_an_automatic_revert(site):
    site.join(node("n"))
    site.run(web("retired"))
    site.stop("web")
    site.submit(web("bad", "auto_revert = true"))
    actions.fail_rollout(ADMIN, WEB)
    assert site.job("web").version == 1


def test_a_revert_that_fails_does_not_loop(site):
    site.join(node("n"))
    site.run(web("good", "auto_revert = true"))
    site.submit(web("bad", "auto_revert = true"))
    actions.fail_rollout(ADMIN, WEB)
    actions.fail_rollout(ADMIN, WEB)
    assert (site.job("web").version, site.job("web").rollout.status) == (2, "failed")


def test_a_failed_rollout_replaces_nothing_more_until_it_is_submitted_again(site):
    site.join(node("n"))
    site.run(web("a"))
    site.submit(web("b"))
    actions.fail_rollout(ADMIN, WEB)
    site.settle()
    actions.scale_job(ADMIN, WEB, "main", 4)
    site.settle()
    assert site.versions("web") == [0, 0, 0, 1]
    site.run(web("b", count=4))
    assert 0 not in site.versions("web")


def test_a_paused_rollout_waits_without_a_deadline(site):
    site.join(node("n"))
    site.run(web("a"))
    site.submit(web("b"))
    actions.pause_rollout(ADMIN, WEB)
    site.wait(hours=1)
    site.settle()
    assert site.versions("web") == [0, 0, 1]
    actions.pause_rollout(ADMIN, WEB, paused=False)
    site.settle()
    assert site.versions("web") == [1, 1, 1]


def give_up_on_a_healthy_instance(site, update):
    rules = f"update {{\n{update}\n}}\nreschedule {{\nattempts = 0\nunlimited = false\n}}"
    site.join(node("n"))
    site.run(job("web", count=4, image="a", group=rules))
    site.submit(job("web", count=4, image="b", group=rules))
    site.tell(site.allocations(phase="stopping"), "stopped")
    first = starting(site)[:1]
    site.tell(first, "running", healthy=True)
    site.tell(first, "failed")
    site.settle()
    return site.job("web").rollout


@pytest.mark.parametrize("update", ["max_parallel = 1", "canary = 1\nmax_parallel = 2"])
def test_a_rollout_fails_once_instances_that_are_given_up_bar_its_way(site, update):
    rollout = give_up_on_a_healthy_instance(site, update)
    assert rollout.status == "failed"
    assert rollout.message == 'Too many new instances of "main" have failed for good'


@pytest.mark.parametrize("update", ["max_parallel = 2", "max_parallel = 2\ncanary = 2"])
def test_a_rollout_goes_on_past_an_instance_that_is_given_up_if_it_can(site, update):
    rollout = give_up_on_a_healthy_instance(site, update)
    assert rollout.status == "successful" or rollout.awaits_promotion
