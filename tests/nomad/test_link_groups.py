"""The jobs that the link writes, judged by a real Nomad server."""

import json
from datetime import UTC, datetime
from itertools import count

import pytest

from cluster.nodespec import read_cluster
from cluster.resources.booking import Booking, HeldItems
from cluster.resources.intervals import Intervals
from scheduling.gateway.assignments import Instance, Release, assignment
from scheduling.jobspec import job_from_document, read_job
from scheduling.nomad.link import groups
from tests.jobspec.support import hcl
from tests.nomad.agents import NomadAgent
from tests.support.needs import shared

(NODE,) = read_cluster('node "n" { id = "the-id" }').nodes


@pytest.fixture(scope="module")
def nomad(tmp_path_factory, nomad_binary):
    with NomadAgent(nomad_binary, tmp_path_factory.mktemp("nomad")) as agent:
        # Nothing need be placed, and Nomad 1.11.3 crashes if a job is purged while it is planned.
        agent.put("operator/scheduler/configuration", {"PauseEvalBroker": True})
        yield agent


def carrier_of(job, index=0):
    """With one allocation of each group."""
    release = Release(job.spec, 0, datetime.now(UTC), document=job.document)
    pinned, numbers = [], count(20000)
    for group in job.spec.groups:
        networks = {"": group.network} | {task.name: task.resources.network for task in group.tasks}
        ports = tuple(
            HeldItems("ports", Intervals.of_each([port.static or next(numbers)]), task, port.label)
            for task, network in networks.items()
            for port in network.ports
        )
        instance = Instance(1, "0123abcd", group.name, index, Booking(items=ports))
        work = assignment(instance, release, NODE, {})
        pinned.append(groups.pinned(work, groups.filled(work), NODE))
    return groups.carrier(job.spec.key, groups.filled(work), pinned, "mark")


def what_runs(job):
    """All that Nomad keeps of a job but where it goes, and what the link adds to each task."""
    placing = ("Constraints", "Affinities", "ScalingPolicies", "Resources", "DispatchPayload")
    return [
        (
            group["Services"] or [],
            {
                task["Name"]: {key: task[key] or None for key in task.keys() - {*placing, "Env"}}
                for task in group["Tasks"]
            },
        )
        for group in job["TaskGroups"]
    ]


def test_real_jobs_are_accepted_with_their_tasks_as_written(nomad):
    compared = 0
    for number, file in enumerate(sorted(shared("jobspecs").rglob("*.json"))):
        written = json.loads(file.read_text()).get("Job")
        if not written or written.get("Type") in ("system", "sysbatch"):
            continue
        written |= {"ID": f"job-{number}", "Namespace": "default", "Region": "global"}
        if not nomad.http.put("jobs", json={"Job": written}).is_success:
            continue
        path = f"job/{written['ID']}"
        direct = nomad.get(path)
        nomad.purge(written["ID"])
        job = job_from_document(written)
        carrier = carrier_of(job)
        nomad.put("jobs", {"Job": carrier})
        stored = nomad.get(path)
        if not any(name in file.read_text() for name in ("NOMAD_ALLOC_INDEX", "NOMAD_GROUP_NAME")):
            assert what_runs(stored) == what_runs(direct), file

        # Groups that are read back and written again must be no change, or they would restart.
        again = groups.carrier(job.spec.key, stored, stored["TaskGroups"], "mark")
        nomad.put("jobs", {"Job": again | {"Priority": 1}})
        assert nomad.get(path)["TaskGroups"] == stored["TaskGroups"], file
        nomad.purge(written["ID"])
        compared += 1
    assert compared >= 100


def test_additions_stay_in_bayplan_and_volumes_follow_the_index(nomad):
    volume = 'volume "data" {\ntype = "host"\nsource = "disk"\nper_alloc = true\n}'
    job = read_job(
        hcl(
            job='placement { gang = true }\nmeta { bayplan_algorithm = "spread" }',
            group=f'{volume}\nfallback {{ node_pool = "cloud" }}',
            task='time_limit = "1h"',
            resources="licence = 1",
        )
    )
    carrier = carrier_of(job, index=3)
    assert not nomad.put("validate/job", {"Job": carrier})["Error"]
    assert carrier["TaskGroups"][0]["Volumes"]["data"]["Source"] == "disk[3]"
    for addition in ("Placement", "bayplan_algorithm", "Fallbacks", "TimeLimit", "Custom"):
        assert addition not in json.dumps(carrier)
