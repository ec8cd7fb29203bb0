import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from angerline.events import CallEnded
from angerline.service.history.reading import page_of_calls
from angerline.service.history.reports import rank_prompts
from angerline.service.history.saving import save_call
from angerline.service.history.selection import Selection
from tests.service.history.made_up import MONDAY, call, ids, stored, write, write_live

LATER = MONDAY + timedelta(hours=1)


def test_a_call_comes_back_whole_however_its_events_were_batched_and_repeated(database):
    generator = random.Random(1)
    for number in range(5):
        events = call(f"c{number}", "a b? " * 15 + "c! c!! -", tenant="acme", odd="\0\U0001f600'%")
        written = 0
        while written < len(events):
            start, written = (
                max(written - generator.randrange(3), 0),
                written + generator.randint(1, 9),
            )
            write_live(database, events[0], events[start:written])
        kept = stored(database, f"c{number}")
        assert kept.turns == [event for event in events if event.type.startswith("turn")]
        assert kept.escalations == [event for event in events if event.type == "call.escalated"]
        assert (kept.summary, kept.parameters) == (events[-1].summary, events[0].parameters)
        assert (kept.status, kept.reason, kept.started_at) == ("ended", "hangup", MONDAY)


def test_a_new_call_with_an_old_id_is_another_call(database):
    write(database, call("same", "a"), call("same", "a b", at=LATER))
    assert ids(database) == ["same", "same"]
    assert len(stored(database, "same").turns) == 2
    assert len(stored(database, "same", MONDAY).turns) == 1


def test_a_reconnected_call_is_one_call_whichever_node_writes_first(database):
    for call_id, order in (("in-order", 1), ("reversed", -1)):
        started, first, second, ended = call(call_id, "a b")
        cut = {"call_id": call_id, "summary": call("x", "a")[-1].summary}
        dropped = CallEnded(**cut, reason="disconnected", time=first.time)
        for events in [[started, first, dropped], [second, ended]][::order]:
            write_live(database, started, events)
        write_live(database, started, [CallEnded(**cut, reason="node_lost", time=LATER)])
        kept = stored(database, call_id)
        assert (kept.turns, kept.reason, kept.summary) == ([first, second], "hangup", ended.summary)


def test_a_call_is_open_until_its_end_is_written(database):
    events = call("c", "a", ends=False)
    write(database, events)
    assert stored(database, "c").status == "open"
    lost = CallEnded(call_id="c", reason="node_lost", summary=stored(database, "c").summary)
    write_live(database, events[0], [lost])
    assert stored(database, "c").reason == "node_lost"


def test_writers_that_race_for_one_call_and_one_prompt_lose_nothing(database):
    events = call("c", " ".join(f"p{turn % 2}" for turn in range(12)))
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda event: write_live(database, events[0], [event]), events))
    assert stored(database, "c").summary == events[-1].summary


def test_a_recording_that_is_saved_again_replaces_itself_even_under_a_new_date(database):
    save_call(database, call("file", "a a", platform="recording"))
    save_call(database, call("file", "a!", platform="recording", at=LATER))
    assert ids(database) == ["file"]
    assert [turn.angry for turn in stored(database, "file").turns] == [True]


@pytest.mark.parametrize("batch", [1, 100])
def test_turns_that_repeat_a_number_are_all_kept_once(database, batch):
    first = call("c", "a b c", ends=False)
    second = call("c", "a x!! y z", at=LATER)[2:]  # its node had seen only the first turn
    events = first + second
    for _ in range(2):
        for start in range(0, len(events), batch):
            write_live(database, first[0], events[start : start + batch])
    kept = stored(database, "c")
    assert kept.turns == [event for event in events if event.type == "turn.scored"]
    assert (kept.summary.turns_scored, len(kept.escalations), kept.reason) == (6, 1, "hangup")
    report = database.read(partial(rank_prompts, selection=Selection(), limit=10))
    assert [each.prompt for each in report.prompts if each.escalations] == ["x"]


def test_a_parameter_that_comes_with_a_reconnect_finds_the_call(database):
    write(database, call("c", ends=False, tenant="acme"))
    write(database, call("c", customer="7"))
    assert stored(database, "c").parameters == {"tenant": "acme", "customer": "7"}
    assert ids(database, parameters={"customer": ["7"], "tenant": ["acme"]}) == ["c"]


def test_a_call_with_no_end_is_lost_once_no_call_could_have_run_so_long(database):
    now = datetime.now(UTC)
    write(database, call("old", at=now - timedelta(hours=2), ends=False))
    write(database, call("new", at=now, ends=False))
    page = database.read(partial(page_of_calls, selection=Selection(), limit=9, max_call_s=3600))
    assert [(c.status, c.reason) for c in page.calls] == [("open", None), ("ended", "node_lost")]


def test_the_end_of_a_lost_call_that_is_kept_elsewhere_makes_no_call(database):
    started, *_, ended = call("theirs")
    write_live(database, started, [ended.model_copy(update={"reason": "node_lost"})])
    assert ids(database) == []
