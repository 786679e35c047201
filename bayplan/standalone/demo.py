"""The fleet and the jobs of `bayplan up --demo`."""

from pathlib import Path

from django.conf import settings

from accounts.actors import Actor
from cluster.nodespec import read_cluster
from scheduling import actions
from scheduling.jobspec import read_job
from scheduling.models import Source


def load_demo(actor: Actor) -> None:
    fleet = settings.EXAMPLES_DIR / "demo" / "cluster.hcl"
    actions.import_cluster(actor, read_cluster(fleet.read_text(encoding="utf-8"), fleet.name))
    jobs = sorted(fleet.parent.glob("*.nomad.hcl"))
    actions.submit_jobs(actor, [_submission(path) for path in jobs])


def _submission(path: Path) -> actions.Submission:
    text = path.read_text(encoding="utf-8")
    return actions.Submission(read_job(text, file=path.name), Source(text, path.name))
