import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from angerline.service.history import keeper
from angerline.service.history.removal import Target
from angerline.service.history.tables import now_us
from angerline.service.monitoring.stats import Stats
from angerline.service.refusal import Refusal
from angerline.service.settings import Settings
from tests.service.history.made_up import call, ids, state_of, stored, write
from tests.service.review import made_up as with_audio
from tests.support import eventually


@pytest.fixture
def stats():
    return Stats()


@pytest.fixture
async def history(storage, stats):
    history = keeper.History(Settings(**storage), stats)
    yield history
    await history.close()
    history.database.engine.dispose()


def record(history, events):
    for event in events:
        history.record(event, state_of(events[0]))


async def test_the_queue_is_bounded_and_what_it_drops_is_counted(history, stats, monkeypatch):
    monkeypatch.setattr(keeper, "MOST_WAITING", 3)
    record(history, call("c", "a b c d", datetime.now(UTC) - timedelta(minutes=1)))
    await history.start()
    await history.catch_up(15)
    assert [turn.prompt for turn in stored(history.database, "c").turns] == ["a", "b"]
    assert stats.total("history_dropped") == 3


async def test_waiting_audio_is_bounded_and_its_turns_are_still_kept(history, monkeypatch):
    monkeypatch.setattr(keeper, "MOST_WAITING_AUDIO", 1500)
    at = datetime.now(UTC) - timedelta(minutes=1)
    record(history, with_audio.call("backlog", "a! b! c! d!", at=at))
    await history.start()
    await history.catch_up(15)
    record(history, with_audio.call("later", at=at))
    await history.catch_up(15)
    assert len(stored(history.database, "backlog").turns) == 4
    assert len(with_audio.clips(history.database)) == 2 + 1


async def test_an_event_that_cannot_be_written_holds_up_no_other(history, stats):
    at = datetime.now(UTC) - timedelta(minutes=1)
    state = state_of(call("bad", at=at)[0]).model_copy(update={"platform": "\ud800"})
    record(history, call("before", at=at))
    history.record(call("bad", at=at)[0], state)
    record(history, call("after", at=at))
    await history.start()
    await history.catch_up(15)
    assert sorted(ids(history.database)) == ["after", "before"]
    assert (stats.total("history_dropped"), history.reachable) == (1, True)


async def test_a_running_service_expires_old_calls(history):
    now = datetime.now(UTC)
    write(history.database, call("old", at=now - timedelta(days=31)), call("new", at=now))
    await history.start()
    await eventually(lambda: ids(history.database) == ["new"])


async def test_a_service_that_keeps_none_leaves_the_calls_of_others(storage, database, stats):
    write(database, call("theirs", at=datetime.now(UTC) - timedelta(hours=1)))
    history = keeper.History(Settings(**storage, keep_days=0), stats)
    await history.start()
    for _ in range(3):  # each waits its turn behind any step of expiry
        await history.write(lambda connection: None)
    await history.close()
    history.database.engine.dispose()
    assert ids(database) == ["theirs"]


async def test_an_erasure_is_not_confirmed_while_sqlites_log_holds_the_call(tmp_path, stats):
    history = keeper.History(Settings(data_dir=tmp_path), stats)
    write(history.database, call("forget-me"))
    history.database.read(lambda c: c.exec_driver_sql("PRAGMA busy_timeout = 50").all())
    target = Target("forget-me", None, now_us())
    with closing(sqlite3.connect(history.database.path)) as backup:
        backup.execute("BEGIN")
        backup.execute("SELECT * FROM calls").fetchall()
        with pytest.raises(Refusal, match="try again"):
            await history.erase(target)
    await history.erase(target)
    history.database.engine.dispose()
    assert not any(b"forget-me" in path.read_bytes() for path in tmp_path.iterdir())
