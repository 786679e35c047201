"""Each example does what its comments say."""

from collections import Counter

from tests.cli.command import EXAMPLES, simulate


def plans_of(example, status, jobs=None):
    outcome = simulate(example, "--json", jobs=jobs)
    assert outcome.status == status, outcome.err or outcome.out
    return outcome.json


def envs(plan, name):
    return [task["env"][name] for placed in plan["placed"] for task in placed["tasks"].values()]


def nodes(plan, key="placed"):
    return Counter(placed["node"] for placed in plan[key])


def left(plan):
    """How many are not placed, their verdict, and all the reasons as one text."""
    (group,) = plan["unplaced"]
    return group["count"], group["verdict"], " ".join(r["message"] for r in group["reasons"])


def test_custom_resources():
    first, second, third = plans_of("01-custom-resources", 2)
    for name, values in {
        "gpu": ["1,2", "3,4"],
        "ip": ["192.168.1.5", "192.168.1.6"],
        "network": ["eth2", "eth2"],
        "github_token": ["********#1", "********#2"],
    }.items():
        assert [
            *envs(first, f"NOMAD_RESOURCE_{name}"),
            *envs(second, f"NOMAD_RESOURCE_{name}"),
        ] == values
    count, verdict, reasons = left(third)
    assert (count, verdict) == (1, "waiting")
    assert all(words in reasons for words in ("gpu", "github_token", "first/main[0]"))
    for options in ((), ("--json",)):
        assert "example-token" not in simulate("01-custom-resources", *options).out


def test_slots_and_bandwidth():
    disks, bandwidth, mbits = plans = plans_of("02-slots-and-bandwidth", 2)
    assert [left(plan)[:2] for plan in plans] == [(1, "waiting")] * 3
    assert envs(disks, "NOMAD_RESOURCE_disks") == ["1"] * 4
    assert envs(bandwidth, "NOMAD_RESOURCE_bandwidth") == ["10 Gbps"] * 2
    assert len(mbits["placed"]) == 2


def test_dongles_and_licences():
    dongles, lab, cloud = plans_of("03-dongles-and-licences", 2)
    held = zip(dongles["placed"], envs(dongles, "NOMAD_DEVICE_IDS_dongle"), strict=True)
    assert len({(placed["node"], id) for placed, ids in held for id in ids.split(",")}) == 6
    assert (len(lab["placed"]), len(cloud["placed"])) == (3, 2)
    assert left(cloud)[:2] == (1, "waiting")
    assert "matlab" in left(cloud)[2]


def test_libraries_and_connections():
    etl, reports = plans_of("04-libraries-and-connections", 2)
    assert nodes(etl) == {"hadoop": 3}
    assert envs(etl, "NOMAD_RESOURCE_library") == ["/opt/hadoop"] * 3
    assert nodes(reports) == {"near-db": 2}
    assert left(reports)[:2] == (1, "waiting")


def test_shared_gpus():
    train, notebooks, embed, speech, render = plans_of("05-shared-gpus", 2)
    whole, by_memory, by_share = (
        envs(plan, "NVIDIA_VISIBLE_DEVICES") for plan in (train, notebooks, embed)
    )
    assert len({*whole, *by_memory}) == 3
    assert sorted(by_share) == sorted(by_memory)
    assert envs(embed, "BAYPLAN_GPU_MEMORY_LIMIT") == ["6144"] * 2
    assert left(speech)[:2] == left(render)[:2] == (1, "waiting")
    assert "4 GiB" in left(speech)[2]


def test_named_cards():
    render, train, update = plans_of("06-named-cards", 2)
    assert set(envs(render, "NVIDIA_VISIBLE_DEVICES")[0].split(",")) == {
        "GPU-9b5d1c2e",
        "GPU-47f0a6d3",
    }
    _, verdict, reasons = left(train)
    assert (train["placed"], verdict) == ([], "waiting")
    assert "GPU-9b5d" in reasons
    assert "render/main[0]" in reasons
    assert envs(update, "NVIDIA_VISIBLE_DEVICES") == ["GPU-47f0a6d3"]
    assert [stop["cause"] for stop in update["stopped"]] == ["replaced"]
    assert any("GPU-9b5d" in notice for notice in update["notices"])


def test_device_model():
    (train,) = plans_of("07-device-model", 0)
    assert nodes(train) == {"b-large": 1}
    assert train["placed"][0]["booking"]["amounts"]["cpu"] == 12800


def test_memory_limits():
    cache, in_bytes, unlimited = plans_of("08-memory-limits", 2)
    assert nodes(cache) == {"large": 2}
    assert envs(cache, "NOMAD_MEMORY_LIMIT") == ["4096"] * 2
    assert envs(cache, "NOMAD_MEMORY_MAX_LIMIT") == ["163840"] * 2
    assert left(in_bytes)[1] == "never"
    assert "256 GiB" in left(in_bytes)[2]
    assert in_bytes["stopped"] == []
    (change,) = in_bytes["diff"]
    assert (change["old"], change["new"], change["restarts"]) == ("163840", "3221225472000", True)
    assert any("memory_max" in notice for notice in unlimited["notices"])


def test_least_instances():
    web, fewer, over = plans_of("09-least-instances", 2)
    assert Counter(nodes(web).values()) == {2: 30, 3: 20}
    after = nodes(web) - nodes(fewer, "stopped") + nodes(fewer)
    assert Counter(after.values()) == {2: 50}
    assert Counter((after + nodes(over)).values()) == {3: 50}
    assert left(over)[0] == 10


def test_one_class_spreads_while_another_packs():
    *apps, crunch = plans_of("10-spread-across-jobs", 0)
    assert sum(map(nodes, apps), Counter()) == {"app-0": 1, "app-1": 1, "app-2": 1}
    assert list(nodes(crunch).values()) == [6]


def test_150_different_jobs_end_up_even(tmp_path):
    text = (EXAMPLES / "10-spread-across-jobs/1-shop.nomad.hcl").read_text()
    jobs = [tmp_path / f"{number}.hcl" for number in range(150)]
    for job in jobs:
        job.write_text(text.replace("shop", f"shop-{job.stem}"))
    plans = plans_of("10-spread-across-jobs", 0, jobs)
    assert sum(map(nodes, plans), Counter()) == {"app-0": 50, "app-1": 50, "app-2": 50}


def test_a_parameterized_job_is_planned_as_one_run():
    """tests/cli/test_with_server.py dispatches all forty."""
    (transcode,) = plans_of("11-dispatch", 0)
    assert len(transcode["placed"]) == 1


def test_fallbacks():
    (infer,) = plans_of("12-fallbacks", 0)
    used = Counter((placed["node"], placed["fallback"]) for placed in infer["placed"])
    assert used == {("fast", None): 2, ("slow", 1): 2, ("rented", 2): 1}


def test_mesos_and_chronos():
    proxy, report = plans_of("13-mesos-and-chronos", 0)
    assert nodes(proxy) == {"low": 1}
    assert 1000 <= int(envs(proxy, "NOMAD_PORT_http")[0]) <= 2000
    assert nodes(report) == {"high": 1}
    assert report["placed"][0]["booking"]["amounts"]["cpu"] == 3750


def test_the_demo_places_all_but_one_job_which_waits():
    *placed, waiting = plans_of("demo", 2)
    assert [plan["job"] for plan in placed if plan["unplaced"] or not plan["placed"]] == []
    assert (waiting["placed"], left(waiting)[:2]) == ([], (2, "waiting"))


def test_the_starters_fit_on_a_small_machine(tmp_path):
    (tmp_path / "cluster.hcl").write_text('node "laptop" {\ncores = 1\nmemory = 1024\n}')
    plans = plans_of(tmp_path, 0, sorted(EXAMPLES.glob("starters/*.nomad.hcl")))
    assert [len(plan["placed"]) for plan in plans] == [1, 2, 1, 1, 1]
