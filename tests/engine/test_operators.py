import pytest

from scheduling.jobspec.operators import check_value, holds, holds_for_device

NODE_CASES = {
    "equal": ("a", "=", "a", True),
    "equal fails when missing": (None, "==", "a", False),
    "unequal passes when missing": (None, "!=", "a", True),
    "integers order as numbers": ("10", ">", "9", True),
    "large integers keep every digit": ("9007199254740993", ">", "9007199254740992", True),
    "floats order as numbers": ("10.5", ">=", "9", True),
    "text orders as text": ("10a", "<", "9", True),
    "a pattern is found anywhere": ("big-rack", "regexp", "rack", True),
    "a negated pattern fails when missing": (None, "not_regexp", "x", False),
    "a negated pattern": ("a", "not_regexp", "x", True),
    "every clause must hold": ("1.5", "version", ">= 1.0, < 1.4", False),
    "versions are padded": ("1.2", "version", "1.2.0", True),
    "pessimistic allows the last part to grow": ("1.9.0", "version", "~> 1.2", True),
    "pessimistic fixes the rest": ("1.3.0", "version", "~> 1.2.3", False),
    "version leaves out pre-releases": ("1.2.3-beta", "version", ">= 1.0.0", False),
    "unless the clause names one": ("1.2.3-beta.10", "version", "> 1.2.3-beta.9", True),
    "semver takes pre-releases": ("1.2.3-beta", "semver", ">= 1.0.0", True),
    "a pre-release is before its release": ("1.2.3-beta", "semver", ">= 1.2.3", False),
    "not a version": ("new", "version", ">= 1", False),
    "contains all": ("a, b,c", "set_contains", "c ,a", True),
    "contains not all": ("a,b", "set_contains_all", "a,c", False),
    "contains any": ("a,b", "set_contains_any", "c,b", True),
    "empty is set": ("", "is_set", "", True),
    "missing is not set": (None, "is_not_set", "", True),
}
DEVICE_CASES = {
    "MB is a power of 1000": ("16384 MiB", ">=", "17000 MB", True),
    "the space is optional": ("16384 MiB", "=", "16GiB", True),
    "a unit against none": ("16384 MiB", "!=", "5", False),
    "another dimension": ("300 W", "<", "1 GiB", False),
    "missing passes unequal": (None, "!=", "1 GiB", True),
    "text": ("NVIDIA L4", "=", "NVIDIA L4", True),
}


@pytest.mark.parametrize(("left", "op", "right", "passes"), NODE_CASES.values(), ids=NODE_CASES)
def test_node_operators(left, op, right, passes):
    assert holds(left, op, right) is passes


@pytest.mark.parametrize(("left", "op", "right", "passes"), DEVICE_CASES.values(), ids=DEVICE_CASES)
def test_device_operators(left, op, right, passes):
    assert holds_for_device(left, op, right) is passes


@pytest.mark.parametrize(
    ("op", "value", "cause"),
    [("regexp", "(", "regular expression"), ("semver", "~> 1", "~>"), ("version", "> x", '"x"')],
)
def test_a_value_that_can_never_match_is_named(op, value, cause):
    with pytest.raises(ValueError, match=cause):
        check_value(op, value)
