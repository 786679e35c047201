from hypothesis import given, settings
from hypothesis import strategies as st

from cluster.resources.intervals import Intervals
from cluster.resources.spans import parse_spans, show_spans

numbers = st.frozensets(st.integers(0, 40))


@settings(derandomize=True, deadline=None)
@given(numbers, numbers, st.integers(0, 45))
def test_intervals_behave_as_sets(one, other, count):
    left, right = Intervals.of_each(one), Intervals.of_each(other)
    assert left | right == Intervals.of_each(one | other)
    assert left & right == Intervals.of_each(one & other)
    assert left - right == Intervals.of_each(one - other)
    assert list(left.first(count)) == sorted(one)[:count]
    assert left.size == len(one)
    assert parse_spans(show_spans(left)) == left
