import pytest
from django.core.exceptions import PermissionDenied
from django.db import connection
from msgspec.structs import replace

from accounts.models import AuditEntry
from cluster.features import Feature
from cluster.nodespec import read_cluster
from cluster.problems import InvalidInput
from scheduling import actions
from scheduling.actions import Submission
from scheduling.jobspec import read_job
from scheduling.models import Evaluation, Job, JobVersion, Source
from tests.server.site import ADMIN, OPERATOR, job, key, node

RAW = """job "raw" {
  group "g" {
    task "t" {
      driver = "raw_exec"
      config { command = "true" }
    }
  }
}"""


def test_a_submitted_job_is_placed_runs_and_stops(site):
    site.join(node("n", count=2))
    submitted = site.submit(job("web", count=3))
    assert actions.wait_for_evaluation(submitted.evaluation, 5).result.placed == 3
    site.settle()
    web = site.job("web")
    assert (web.status, web.rollout.status, web.stable_version) == ("running", "successful", 0)
    assert actions.tallies([web.id]) == {web.id: {"main": {"running": 3}}}

    assert len(site.stop("web").plan.stopped) == 3
    assert site.job("web").status == "stopping"
    site.settle()
    assert site.job("web").status == "stopped"
    trail = AuditEntry.objects.filter(target="job/web").order_by("id")
    assert [(e.actor, e.action) for e in trail] == [("admin", "job.submit"), ("admin", "job.stop")]


def test_the_same_job_again_makes_no_version(site):
    site.join(node("n"))
    first = site.submit(job("web"))
    again = site.submit(job("web"))
    assert (again.changed, again.version, again.modify_index) == (False, 0, first.modify_index)
    assert len(site.allocations("web")) == 1


def test_namespaces_keep_namesakes_apart(site):
    site.join(node("n"))
    site.run(job("web"))
    site.run(job("web", top='namespace = "lab"'))
    site.stop("web")
    assert [a.job.namespace for a in site.allocations()] == ["lab"]


def test_a_dry_run_writes_nothing(site):
    site.join(node("n"))
    before = actions.position()
    assert len(actions.plan_job(ADMIN, job("web", count=2)).plan.placed) == 2
    assert actions.position() == before
    assert not Job.objects.exists()


def test_apply_commits_the_shown_nodes_even_when_a_better_one_has_appeared(site):
    site.join(node("large", cpu=8000))
    web = job("web", cpu=900)
    shown = actions.plan_job(ADMIN, web)
    site.join(node("fitting"))
    assert actions.plan_job(ADMIN, web).plan.placed[0].node == "fitting"
    actions.apply_job(ADMIN, Submission(web), shown.token)
    assert site.spread("web") == {"large": 1}


def test_apply_refuses_with_the_new_plan_when_the_room_has_gone(site):
    site.join(node("n"))
    web = job("web", cpu=600)
    shown = actions.plan_job(ADMIN, web)
    site.run(job("rival", cpu=600))
    with pytest.raises(actions.StalePlan, match="cluster has changed") as refusal:
        actions.apply_job(ADMIN, Submission(web), shown.token)
    assert refusal.value.fresh.plan.unplaced[0].verdict == "waiting"
    assert not Job.objects.filter(name="web").exists()


def test_a_token_is_bound_to_its_user_its_text_and_the_job_version(site):
    site.join(node("n"))
    web = job("web")
    token = actions.plan_job(ADMIN, web).token
    for actor, text, sent in [
        (OPERATOR, web, token),
        (ADMIN, job("web", image="b"), token),
        (ADMIN, web, token[:-2]),
    ]:
        with pytest.raises(InvalidInput):
            actions.apply_job(actor, Submission(text), sent)
    actions.apply_job(ADMIN, Submission(web), token)
    with pytest.raises(actions.StalePlan, match="job has changed"):
        actions.apply_job(ADMIN, Submission(web), token)


def test_check_index_refuses_the_whole_batch(site):
    index = site.submit(job("web")).modify_index
    batch = [Submission(job("other")), Submission(job("web", count=2), check_index=0)]
    with pytest.raises(actions.Conflict, match=f"at index {index}"):
        actions.submit_jobs(ADMIN, batch)
    assert Job.objects.count() == 1
    actions.submit_jobs(ADMIN, [Submission(job("web", count=2), check_index=index)])


def test_a_retried_submit_or_dispatch_runs_once(site):
    site.join(node("n"))
    first = site.submit(job("web"), idempotency_key="k")
    site.stop("web")
    assert site.submit(job("web"), idempotency_key="k") == first
    assert site.job("web").stopped
    with pytest.raises(actions.Conflict, match="different request"):
        site.submit(job("api"), idempotency_key="k")

    site.submit(job("encode", type="batch", top="parameterized {}"))
    children = {
        actions.dispatch_job(ADMIN, key("encode"), {}, b"film", idempotency_key=k).job
        for k in "aab"
    }
    assert len(children) == 2
    assert [site.job(child).current.payload for child in children] == [b"film", b"film"]


def test_only_an_admin_submits_or_reverts_to_what_escapes_isolation(site):
    site.join(node("n"))
    raw = read_job(RAW)
    assert "Only an admin" in actions.plan_job(OPERATOR, raw).plan.notices[0]
    with pytest.raises(PermissionDenied, match="raw_exec"):
        actions.submit_jobs(OPERATOR, [Submission(raw)])
    site.submit(raw)
    actions.submit_jobs(OPERATOR, [Submission(job("raw"))])
    with pytest.raises(PermissionDenied):
        actions.revert_job(OPERATOR, key("raw"), 0)
    assert actions.revert_job(ADMIN, key("raw"), 0).submitted.version == 2


def test_what_no_executor_can_do_is_refused_by_name_and_line(site):
    [spec] = read_cluster(node("n")).nodes
    actions.register_nodes(ADMIN, [actions.Joining(replace(spec, lacks=(Feature.VAULT,)))])
    text = RAW.replace('driver = "raw_exec"', 'driver = "exec"\nvault {}')
    with pytest.raises(InvalidInput, match=r"web.hcl:5:.*vault"):
        actions.plan_job(ADMIN, read_job(text, file="web.hcl"))


def test_a_running_job_cannot_change_its_type(site):
    site.join(node("n"))
    site.run(job("web"))
    with pytest.raises(InvalidInput, match="Stop it"):
        site.submit(job("web", type="batch"))


def test_scale_and_revert_show_their_plans_first(site):
    site.join(node("n"))
    site.run(job("web", count=2))
    shown = actions.plan_scale(ADMIN, key("web"), "main", 4)
    assert (len(shown.plan.placed), [c.field for c in shown.diff]) == (2, ["count"])
    actions.scale_job(ADMIN, key("web"), "main", 4, token=shown.token)
    site.settle()
    shown = actions.plan_revert(ADMIN, key("web"), 0)
    assert actions.revert_job(ADMIN, key("web"), 0, token=shown.token).plan == shown.plan
    assert len(site.allocations("web")) == 2


def test_a_purged_job_is_gone_and_its_name_starts_afresh(site):
    site.join(node("n"))
    site.run(job("web"))
    site.stop("web", purge=True)
    with pytest.raises(actions.NotFound):
        actions.get_job(key("web"))
    site.settle()
    assert site.submit(job("web")).version == 0
    site.wait(minutes=6)
    actions.collect()
    assert [j.name for j in Job.objects.all()] == ["web"]


def test_secrets_are_sealed_in_every_table(site):
    site.join(node("n", 'resource "token" {\ntype = "set"\nitems = ["hunter2"]\n}'))
    secretive = job("web", ask="token = 1", image="hunter2")
    actions.submit_jobs(ADMIN, [Submission(secretive, Source("hunter2"))], idempotency_key="k")
    site.submit(job("encode", type="batch", top="parameterized {}"))
    actions.dispatch_job(ADMIN, key("encode"), {}, b"hunter2")
    assert len(site.allocations("web")) == 1
    assert JobVersion.objects.get(job__name="web").source.text == "hunter2"
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT * FROM "{table}"')
            stored = str(cursor.fetchall())
            assert "hunter2" not in stored
            assert "aHVudGVyMg" not in stored  # Base 64


def test_one_unreadable_job_does_not_block_the_rest(site):
    site.submit(job("broken"))
    site.submit(job("sound"))
    with connection.cursor() as cursor:
        cursor.execute(
            "UPDATE scheduling_jobversion SET spec = 'x' WHERE id = %s",
            [site.job("broken").current_id],
        )
    site.join(node("n"))
    assert len(site.allocations("sound")) == 1
    assert "could not be evaluated" in site.job("broken").error
    assert not Evaluation.objects.filter(status="pending").exists()
    site.wait(minutes=2)  # Its retry harms nobody either.
    assert Evaluation.objects.filter(job__name="broken", status="failed").count() == 2
