"""What Nomad's tools are shown of a job reads back as the same job."""

from contextlib import suppress

from cluster.problems import InvalidInput
from scheduling.jobspec import diff, for_nomad, job_from_document, read_job
from tests.support.needs import shared


def test_real_files_read_back_unchanged():
    jobs = []
    for path in shared("jobspecs").rglob("*.json"):
        with suppress(InvalidInput):
            jobs.append((path, read_job(path.read_text())))
    assert len(jobs) > 50
    for path, job in jobs:
        assert diff(job.document, job_from_document(for_nomad(job.document)).document) == (), path
