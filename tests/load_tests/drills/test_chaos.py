import shutil

from load_tests.drills.chaos import Findings, judge, run_chaos
from tests.support import require


def event(second):
    return {"call_id": "a", "type": "turn.skipped", "time": f"1970-01-01T00:00:0{second}Z"}


def test_the_judge_finds_each_breach_of_the_rule():
    stream = [event(second) for second in range(1, 5)]
    one, two, three, four = stream
    early, timely = ({"type": "events.missed", "heard_at": at} for at in (0.5, 5))
    assert judge([stream], [one, timely, three, four], Findings()) == Findings(events=4, told=1)
    assert judge([stream], [early, one, three, four], Findings()) == Findings(events=4, lost=1)
    found = judge([stream], [one, one, three, two, four], Findings())
    assert found == Findings(events=4, doubled=1, out_of_order=1)


async def test_a_subscriber_gets_every_event_once_and_in_order_or_is_told():
    require(shutil.which("redis-server"), "needs redis-server")
    found = await run_chaos(seed=13, rounds=2)
    assert "kill_node" in found.faults
    assert found.events > 2 * found.told
    assert (found.lost, found.doubled, found.out_of_order, found.left_live) == (0, 0, 0, 0)
