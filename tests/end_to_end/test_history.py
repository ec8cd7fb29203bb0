"""The history, erasure and the outbox, through real servers."""

import csv
import io
import json
import sqlite3
import sys
from contextlib import closing

import psutil
import pytest

from angerline.service.history.database import Database
from angerline.service.history.saving import save_calls
from load_tests.receiver import receiving
from load_tests.servers import running_postgres, running_server
from tests.end_to_end import wire
from tests.end_to_end.wire import END_CALL, open_turn, read
from tests.service.history import made_up
from tests.support import eventually, running_redis

KEYS = {name: f"the-{name}-key-of-the-test" for name in ("api", "read", "review", "admin")}
FORMULA = '=1+1;=2+2,"é"'


def bearer(name):
    return {"Authorization": f"Bearer {KEYS[name]}"}


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("history")
    with running_server(data_dir=folder, **{f"{k}_keys": v for k, v in KEYS.items()}) as running:
        running.folder = folder
        yield running


async def answer(server, call_id, prompt="menu", query="", key=None):
    """A call of one turn, in answer to a prompt."""
    async with wire.call(server, call_id, query, additional_headers=key and bearer(key)) as call:
        await call.send(json.dumps({"type": "context", "prompt": prompt}))
        await call.send(open_turn())
        await call.send(END_CALL)
        return await read(call)


async def test_a_call_is_listed_reported_and_exported_as_text(keyed):
    events = await answer(keyed, "@call", FORMULA, "tenant=exported", "api")
    filters = {"parameter.tenant": "exported", "tz": "Asia/Kathmandu"}
    async with wire.http(keyed, headers=bearer("read")) as http:
        call = (await http.get("/v1/history/calls/@call")).json()
        assert (call["turns"], call["summary"]) == (events[1:-1], events[-1]["summary"])
        page = (await http.get("/v1/history/calls", params=filters)).json()
        assert [each["call_id"] for each in page["calls"]] == ["@call"]
        [day] = (await http.get("/v1/history/trend", params=filters)).json()["periods"]
        assert (day["calls"], day["since"][10:]) == (1, "T00:00:00+05:45")
        that_day = filters | {"since": day["date"], "until": day["until"]}
        [prompt] = (await http.get("/v1/history/prompts", params=that_day)).json()["prompts"]
        assert (prompt["prompt"], prompt["turns"], prompt["calls_ended"]) == (FORMULA, 1, 1)

        for route, column, cell in (
            ("calls", "call_id", "'@call"),
            ("prompts", "prompt", f"'{FORMULA}"),
            ("trend", "calls", "1"),
        ):
            reply = await http.get(f"/v1/history/{route}", params=filters | {"format": "csv"})
            rows = csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig")))
            assert [row[column] for row in rows] == [cell]


@pytest.mark.parametrize(
    ("method", "path", "cause"),
    [
        ("GET", "/v1/history/calls?tenant=acme", "parameter.NAME"),
        ("GET", "/v1/history/calls?cursor=99999999999999999999", "cursor"),
        ("GET", "/v1/history/prompts?since=yesterday", "since"),
        ("GET", "/v1/history/prompts?prompt=a&prompt=b", "twice"),
        ("GET", "/v1/history/trend?tz=../../etc", "time zone"),
        ("GET", "/v1/history/trend?by=year", "week"),
        ("DELETE", "/v1/calls", "one parameter"),
        ("DELETE", "/v1/calls/", "name the call"),
        ("DELETE", "/v1/calls?parameter.customer=", "one parameter"),
        ("DELETE", "/v1/calls?parameter.customer=7&escalated=true", "not a filter"),
    ],
)
async def test_a_bad_request_is_told_why(keyed, method, path, cause):
    async with wire.http(keyed, headers=bearer("admin")) as http:
        reply = await http.request(method, path)
    assert (reply.status_code, cause in reply.json()["message"]) == (400, True)


async def test_only_an_admin_key_erases_and_then_the_files_hold_nothing_of_the_call(keyed):
    await answer(keyed, "forget-me", "a-prompt-of-its-own", "customer=Hildegard", "admin")

    def on_disk():
        stored = b"".join(path.read_bytes() for path in keyed.folder.iterdir())
        return [word for word in (b"forget-me", b"Hildegard", b"of-its-own") if word in stored]

    async with wire.http(keyed) as http:
        assert (await http.get("/v1/history/calls")).status_code == 401
        await http.get("/v1/history/calls/forget-me", headers=bearer("review"))
        await eventually(lambda: len(on_disk()) == 3)
        replies = [await http.delete("/v1/calls/forget-me", headers=bearer(key)) for key in KEYS]
        assert [reply.status_code for reply in replies] == [403, 403, 403, 204]
        for path in ("/v1/calls/forget-me", "/v1/history/calls/forget-me"):
            assert (await http.get(path, headers=bearer("review"))).status_code == 404
    assert on_disk() == []


async def test_a_locked_database_delays_no_verdict_and_catches_up(keyed):
    with closing(sqlite3.connect(keyed.folder / "history.sqlite")) as other:
        other.execute("BEGIN IMMEDIATE")
        events = await answer(keyed, "while-locked", key="api")
        await eventually(lambda: keyed.health()["status"] == "degraded")
        assert keyed.health()["history"]["events_waiting"] == len(events)
    await eventually(lambda: keyed.health()["status"] == "ok")
    async with wire.http(keyed, headers=bearer("read")) as http:
        assert (await http.get("/v1/history/calls/while-locked")).json()["turns"] == events[1:-1]


async def test_an_export_holds_every_page(keyed):
    with Database.open(keyed.folder) as history:
        save_calls(
            history, [made_up.call(f"bulk-{number}", tenant="bulk") for number in range(250)]
        )
    async with wire.http(keyed, headers=bearer("read")) as http:
        reply = await http.get("/v1/history/calls?search=bulk&format=csv")
    rows = list(csv.DictReader(io.StringIO(reply.text)))
    assert len(rows) == len({row["call_id"] for row in rows}) == 250


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's files")
async def test_a_full_disk_loses_nothing_that_can_wait(keyed):
    process = psutil.Process(keyed.process.pid)
    usual = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (0, usual[1]))
    try:
        events = await answer(keyed, "while-full", key="api")
        await eventually(lambda: not keyed.health()["history"]["connected"])
    finally:
        process.rlimit(psutil.RLIMIT_FSIZE, usual)
    await eventually(lambda: keyed.health()["status"] == "ok")
    async with wire.http(keyed, headers=bearer("read")) as http:
        assert (await http.get("/v1/history/calls/while-full")).json()["turns"] == events[1:-1]


async def test_erasure_reaches_a_node_with_a_database_of_its_own_and_a_live_call():
    with (
        running_redis() as redis,
        running_server(redis_url=redis.url) as asked,
        running_server(redis_url=redis.url) as other,
    ):
        await answer(other, "theirs", query="customer=7")
        await answer(other, "kept", query="customer=8")
        async with wire.call(other, "live", "customer=7") as live:
            await read(live, until="call.started")
            async with wire.http(asked) as http:
                assert (await http.delete("/v1/calls?parameter.customer=7")).status_code == 204
            await live.send(open_turn())
            await live.send(END_CALL)
            await read(live)
        async with wire.http(other) as http:
            assert (await http.get("/v1/history/calls/live")).status_code == 404
            calls = (await http.get("/v1/history/calls")).json()["calls"]
    assert [call["call_id"] for call in calls] == ["kept"]


async def test_calls_and_waiting_webhooks_survive_a_kill(storage):
    with receiving() as receiver:
        receiver.answer = lambda event: 503
        with running_server(**storage, **receiver.settings) as killed:
            events = await answer(killed, "a")
            await eventually(lambda: len(receiver.requests) >= 2)
            health = await eventually(lambda: (now := killed.health())["warnings"] and now)
            assert (health["status"], health["webhooks"]["waiting"] > 0) == ("degraded", True)
            killed.process.kill()
        receiver.answer = lambda event: 204
        with running_server(**storage, **receiver.settings) as server:
            async with wire.http(server) as http:
                assert (await http.get("/v1/history/calls/a")).json()["turns"] == events[1:-1]
            [delivered] = await eventually(lambda: receiver.accepted)
    assert delivered.body == receiver.requests[0].body


async def test_a_lone_node_ends_the_calls_that_it_had_when_it_was_killed(tmp_path):
    with receiving() as receiver:
        with running_server(data_dir=tmp_path) as killed:
            async with wire.call(killed, "cut"):
                await eventually(lambda: list(tmp_path.glob("*.jsonl")))
                killed.process.kill()
        with running_server(data_dir=tmp_path, **receiver.settings) as server:
            [ended] = await eventually(lambda: receiver.events("cut"))
            async with wire.http(server) as http:
                call = (await http.get("/v1/history/calls/cut")).json()
    assert (ended["reason"], call["status"], call["reason"]) == ("node_lost", "ended", "node_lost")


async def test_while_postgresql_is_away_calls_and_webhooks_go_on(postgres):
    with (
        receiving() as receiver,
        running_postgres(fsync="off") as own,
        running_server(database_url=own.url, **receiver.settings) as server,
    ):
        own.stop()
        async with wire.socket(server, "/v1/events?type=call.ended") as subscriber:
            events = await answer(server, "a")
            assert await read(subscriber, "call.ended") == await eventually(
                lambda: receiver.events("a")
            )
        await eventually(lambda: not server.health()["history"]["connected"])
        async with wire.http(server) as http:
            assert "angerline_history_up 0.0" in (await http.get("/metrics")).text
            assert (await http.get("/v1/history/calls")).status_code == 503
            assert (await http.delete("/v1/calls/b")).status_code == 503
            own.start()
            await eventually(lambda: server.health()["status"] == "ok")
            assert (await http.get("/v1/history/calls/a")).json()["turns"] == events[1:-1]


async def test_with_nowhere_to_write_the_service_runs_and_says_so(tmp_path):
    (tmp_path / "file").touch()
    with running_server(data_dir=tmp_path / "file" / "data") as server:
        assert wire.types(await answer(server, "a"))[-1] == "call.ended"
        health = server.health()
        assert (health["status"], "nowhere to write" in health["warnings"][0]) == ("degraded", True)
        async with wire.http(server) as http:
            assert (await http.get("/ready")).status_code == 200
            assert (await http.delete("/v1/calls/a")).status_code == 204


@pytest.mark.skipif(sys.platform != "linux", reason="moves the user's data folder")
def test_a_read_only_host_that_asked_for_no_history_is_warned_but_not_degraded(
    tmp_path, monkeypatch
):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "file"))
    with running_server(data_dir="") as server:
        health = server.health()
    assert (health["status"], "nowhere to write" in health["warnings"][0]) == ("ok", True)


async def test_keep_days_0_writes_nothing(tmp_path):
    with running_server(data_dir=tmp_path, keep_days=0) as server:
        await answer(server, "a")
        async with wire.http(server) as http:
            assert (await http.get("/v1/history/calls")).json()["calls"] == []
        assert (server.health()["status"], server.health()["history"]["kind"]) == ("ok", "none")
    assert list(tmp_path.iterdir()) == []
