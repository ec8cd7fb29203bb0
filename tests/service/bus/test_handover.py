from angerline.call_state import CallState
from angerline.service.bus.calls import CallTable
from angerline.service.bus.entries import STATE, Entry
from angerline.service.bus.handover import Handover

LIVE = CallState(call_id="c", platform="native", parameters={}, started_at=0).model_dump_json()
ROWS = [(Entry(STATE, "", "c", "key", "owner", LIVE), 0.0, [])]


def test_a_call_that_is_too_old_to_go_on_still_gets_its_end(tmp_path):
    handover, calls, ends = Handover(tmp_path, 1, kept_s=0), CallTable(900), []
    handover.save(ROWS)
    handover.restore(calls, lambda event, state: ends.append(event.reason))
    assert (ends, calls.get("c")) == (["node_lost"], None)


def test_a_file_that_cannot_be_brought_up_to_date_is_removed(tmp_path):
    handover = Handover(tmp_path, 1, kept_s=900)
    handover.save(ROWS)
    [path] = tmp_path.iterdir()
    path.with_suffix(".draft").mkdir()
    handover.save(ROWS)
    assert not path.exists()
