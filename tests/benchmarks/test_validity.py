"""The comparison's checker finds each kind of wrong result."""

import pytest

from benchmarks import workloads
from benchmarks.targets import ratios
from benchmarks.validity import Placed, faults

FLEET = workloads.fleet(60, seed=1)
SMALL = next(node for node in FLEET if node["node_class"] == "small")["name"]
MEDIUM = next(node for node in FLEET if node["node_class"] == "medium")["name"]
GPU = next(node for node in FLEET if node["devices"] and "L4" in node["devices"][0]["name"])
CARD = GPU["devices"][0]["ids"][0]
A100, L4 = workloads.GPU_CONSTRAINTS[:2]

CASES = {
    "an exact fit is right": ({"count": 2, "cpu": 10_000}, [(0, SMALL, []), (1, SMALL, [])], None),
    "one is missing": ({"count": 2}, [(0, SMALL, [])], "1 instances of 2"),
    "one is doubled": ({"count": 2}, [(0, SMALL, []), (0, MEDIUM, [])], "an instance twice"),
    "too much CPU": ({"count": 1, "cpu": 20_001}, [(0, SMALL, [])], "cpu_mhz booked"),
    "too much memory": ({"count": 1, "memory": 32_769}, [(0, SMALL, [])], "memory_mb booked"),
    "the wrong class": (
        {"count": 1, "node_rule": workloads.CONSTRAINTS[1]},
        [(0, SMALL, [])],
        "breaks its constraint",
    ),
    "the wrong model": (
        {"count": 1, "cards": 1, "card_rule": A100},
        [(0, GPU["name"], [CARD])],
        "wrong cards",
    ),
    "a card is held twice": (
        {"count": 2, "cards": 1, "card_rule": L4},
        [(0, GPU["name"], [CARD]), (1, GPU["name"], [CARD])],
        "held 2 times",
    ),
}


@pytest.mark.parametrize(("asked", "placed", "fault"), CASES.values(), ids=CASES.keys())
def test_faults(asked, placed, fault):
    placements = [Placed("web", *each) for each in placed]
    found = list(faults(FLEET, [workloads.job("web", **asked)], placements))
    assert [fault in message for message in found] == ([True] if fault else [])


def result(seconds, unfinished=False):
    return {"memory_mb": 100, "rows": {"spread": {"seconds": seconds, "unfinished": unfinished}}}


def test_a_row_that_nomad_did_not_finish_gives_a_lower_bound():
    ratio = ratios({"up": result(0.1), "nomad": result(40, unfinished=True)})["up"]["spread"]
    assert ratio == {"times": 400, "at_least": True, "target": 200, "met": True}


def test_a_row_that_bayplan_did_not_finish_gives_no_ratio():
    assert "spread" not in ratios({"up": result(1, unfinished=True), "nomad": result(40)})["up"]
