from datetime import UTC, datetime, timedelta
from functools import partial

from sqlalchemy import func, select

from angerline.service.history import removal, tables
from angerline.service.history.saving import save_call
from tests.service.history.made_up import call, ids, write, write_live


def ago(**span):
    return datetime.now(UTC) - timedelta(**span)


def tables_with_rows(database):
    def count(connection):
        return {
            t.name
            for t in tables.metadata.sorted_tables
            if connection.scalar(select(func.count()).select_from(t))
        }

    return database.read(count)


def erase(database, call_id=None, parameter=None):
    target = removal.Target(call_id, parameter, tables.now_us())
    database.write(partial(removal.begin_erasure, target=target))
    while database.write(partial(removal.erase_some, target=target)):
        pass
    database.write(removal.tidy)


def test_erasure_takes_the_named_calls_and_leaves_nothing_of_them(database, monkeypatch):
    monkeypatch.setattr(removal, "CALLS_AT_ONCE", 2)
    theirs = [call(f"c{number}", "a! b!!", customer="7") for number in range(5)]
    write(database, *theirs, call("other", "a", customer="70", order="7"))
    erase(database, parameter=("customer", "7"))
    assert ids(database) == ["other"]
    erase(database, "other")
    assert tables_with_rows(database) == {"erasures"}


def test_a_late_write_cannot_bring_a_call_back_but_its_id_can_be_used_again(database):
    events = call("c", "a b", ago(minutes=1))
    write_live(database, events[0], events[:2])
    erase(database, "c")
    write_live(database, events[0], events[2:])
    assert ids(database) == []
    write(database, call("c", at=datetime.now(UTC)))
    assert ids(database) == ["c"]


def test_calls_expire_by_their_start_and_recordings_by_when_they_were_saved(database):
    write(database, call("old", "a!!", ago(days=30, seconds=1)), call("new", at=ago(days=29.99)))
    save_call(database, call("archive", at=ago(days=900), platform="recording"))
    assert database.write(partial(removal.expire_some, keep_days=30)) == 1
    assert ids(database) == ["new", "archive"]
    database.write(partial(removal.expire_some, keep_days=0))
    database.write(removal.tidy)
    assert tables_with_rows(database) == set()


def test_every_table_that_refers_to_a_call_goes_with_it():
    keys = [key for table in tables.metadata.sorted_tables for key in table.foreign_keys]
    assert {key.ondelete for key in keys} == {"CASCADE"}
