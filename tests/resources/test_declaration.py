import pytest

from cluster.problems import InvalidInput
from cluster.resources.declaration import Declaration, ResourceType, declaration_of, declared
from cluster.resources.sets import set_of
from cluster.resources.units import parse_amount


def declare(kind, **fields):
    return Declaration(ResourceType(kind), **fields)


SHOWN = [
    ("x", declare("scalar", amount="0.3")),
    ("x", declare("scalar", amount="25 Gbps", reserved="0.5 Gbps")),
    ("memory", declare("scalar", amount="256 GiB", reserved="500 MiB")),
    ("x", declare("range", begin="0", end="3")),
    ("ports", declare("range", items=("80", "1000-2000"), reserved="1001", automatic="1500-1600")),
    ("x", declare("ip-range", begin="10.0.0.0", end="10.255.255.255")),
    ("x", declare("ip-range", items=("::1", "::5-::9"))),
    ("x", declare("set", items=("b", "a"), secret=False)),
    ("x", declare("enum", items={"private": "eth2"})),
]


@pytest.mark.parametrize(("name", "declaration"), SHOWN)
def test_a_resource_is_shown_as_it_was_declared(name, declaration):
    assert declaration_of(name, declared(name, declaration)) == declaration


def test_fractions_add_up_exactly():
    assert (
        declared("x", declare("scalar", amount=0.3)).amount == 3 * parse_amount("0.1").thousandths()
    )


def test_an_id_is_never_given_to_another_member():
    first = set_of(["a", "b"], secret=True)
    second = set_of(["a", "c"], secret=True, previous=set_of(["a"], secret=True, previous=first))
    assert second.members == {1: "a", 3: "c"}
    assert set_of(["b"], secret=True, previous=second).members == {2: "b"}


REFUSED = {
    "a negative amount": (declare("scalar", amount=-1), "negative"),
    "less than a thousandth": (declare("scalar", amount="0.0001"), "finer"),
    "a unit in the wrong case": (declare("scalar", amount="16 gib"), 'did you mean "GiB"'),
    "a reserve in other units": (declare("scalar", amount="1 GiB", reserved=1), "mixed units"),
    "a range with one end": (declare("range", begin=1), 'both "begin" and "end"'),
    "a block of addresses": (declare("ip-range", items=("10.0.0.0/8",)), "first and last address"),
    "a mask of nothing": (declare("set", items=("********#9",)), "masks nothing"),
    "a mask beside its value": (declare("set", items=("********#1", "hunter2")), "the same"),
    "unmasking by a setting": (
        declare("set", items=("********#1",), secret=False),
        "type its items again",
    ),
}


@pytest.mark.parametrize(("declaration", "words"), REFUSED.values(), ids=REFUSED.keys())
def test_refusals(declaration, words):
    with pytest.raises(InvalidInput, match=words) as refusal:
        declared("x", declaration, previous=set_of(["hunter2"], secret=True))
    assert "hunter2" not in str(refusal.value)


def test_a_blank_amount_is_asked_for():
    with pytest.raises(ValueError, match="an amount is needed"):
        parse_amount(" ")
