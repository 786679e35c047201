"""A /v1 answer and its index are of one revision, whatever is committed while it is built."""

from concurrent.futures import ThreadPoolExecutor

from django.db import connections

from scheduling.nomad.v1.views import work
from tests.server.site import job, node


def test_a_commit_during_a_read_is_still_news_to_its_reader(site, client_as, monkeypatch):
    site.join(node("n"))
    site.submit(job("web"))
    client, last_change = client_as("viewer"), work.last_change
    path = f"/v1/deployment/{site.job('web').current.public_id}"

    def finish_the_rollout():
        site.settle()
        connections.close_all()

    def after_a_commit(found):
        with ThreadPoolExecutor(1) as elsewhere:
            elsewhere.submit(finish_the_rollout).result()
        return last_change(found)

    with monkeypatch.context() as patch:
        patch.setattr(work, "last_change", after_a_commit)
        during = client.get(path)
    after = client.get(path)
    assert (during.json()["Status"], after.json()["Status"]) == ("running", "successful")
    assert int(during["X-Nomad-Index"]) < int(after["X-Nomad-Index"])
