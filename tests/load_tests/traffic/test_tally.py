import pytest

from load_tests.traffic.tally import Heard, Tally, tally

KEYS = [("call.started", 0), ("turn.scored", 1), ("turn.scored", 2), ("call.ended", 0)]


@pytest.mark.parametrize(
    ("order", "faults"),
    [
        ([0, 1, 2, 3], {}),
        ([0, 3], {"lost": 2}),
        ([0, 1, 2, 1, 3], {"doubled": 1}),
        ([0, 2, 1, 3], {"out_of_order": 1}),
        ([3, 0, 0, 1], {"lost": 1, "doubled": 1, "out_of_order": 2}),
    ],
)
def test_each_fault_is_counted_as_itself(order, faults):
    sound = [Heard("sound", key, 0) for key in KEYS]
    heard = [*sound[:2], *(Heard("faulty", KEYS[index], 0) for index in order), *sound[2:]]
    count = tally({"sound": KEYS, "faulty": KEYS}, heard)
    none = {"lost": 0, "doubled": 0, "out_of_order": 0, "unexpected": 0}
    assert count == Tally(expected=8, **none | faults)
    assert count.is_clean == (not faults)


def test_a_notice_of_missed_events_is_unexpected():
    count = tally({}, [Heard.of({"type": "events.missed"}, 0)])
    assert (count.unexpected, count.is_clean) == (1, False)
