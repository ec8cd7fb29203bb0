import asyncio
import subprocess
import sys
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from uuid import uuid4

import pytest

from angerline.client import Client, EventsMissed, ServiceError
from angerline.demo.sample_call import calm_call
from angerline.errors import InputError
from angerline.features.audio.codecs import encode
from angerline.stream_options import StreamOptions
from load_tests.servers import free_port, running_server


async def empty_call(url, call_id):
    async with Client(url).call(call_id) as call:
        await call.end()
        assert [event.type async for event in call] == ["call.started", "call.ended"]


async def take(subscription, count):
    async with asyncio.timeout(20):
        return [await anext(subscription) for _ in range(count)]


@asynccontextmanager
async def breakable_link(server):
    """A relay to the server. Yields its URL, and a function that drops its connections."""
    writers = []

    async def copy(reader, writer):
        writers.append(writer)
        with suppress(OSError):
            while data := await reader.read(4096):
                writer.write(data)
        writer.close()

    async def relay(reader, writer):
        port = int(server.url.rpartition(":")[2])
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))

    def cut():
        while writers:
            writers.pop().transport.abort()

    async with await asyncio.start_server(relay, "127.0.0.1", 0) as listener:
        yield f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}", cut
        cut()


def test_it_imports_neither_numba_nor_the_service():
    code = "import sys, angerline.client.platform_simulator; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "angerline.client" in modules
    assert not {"numba", "angerline.service", "scipy"} & set(modules)


async def test_a_call_takes_options_parameters_and_any_id(server):
    call_id = f"a/b c?é#{uuid4()}"
    options = StreamOptions(encoding="s16le", endpointing="manual")
    async with Client(server.url).call(call_id, options, {"shop": "a&b"}) as call:
        await call.send(encode(calm_call(), "s16le"))
        await call.end_turn()
        await call.end()
        started, turn, ended = [event async for event in call]
    assert (started.call_id, started.parameters) == (call_id, {"shop": "a&b"})
    assert turn.type == "turn.scored"
    assert ended.summary.duration_s == pytest.approx(len(calm_call()) / 8000)


async def test_a_call_that_is_cut_short_gives_its_events_and_then_the_cause(server):
    types = []
    async with Client(server.url).call(str(uuid4())) as call:
        await call.send(b"RIFF\0\0\0\0WAVE")
        with pytest.raises(ServiceError, match="WAV header") as raised:
            async for event in call:
                types.append(event.type)
    assert types == ["call.started", "call.ended"]
    assert not raised.value.retryable


async def test_a_lost_call_is_an_error_and_not_a_quiet_end(server):
    async with breakable_link(server) as (url, cut), Client(url).call(str(uuid4())) as call:
        with pytest.raises(ServiceError, match="was lost") as raised:
            async for _ in call:
                cut()
    assert raised.value.retryable


async def test_a_subscription_resumes_with_nothing_lost_or_doubled(server):
    call_ids = [str(uuid4()) for _ in range(3)]
    events = []
    async with (
        breakable_link(server) as (url, cut),
        Client(url).subscribe(call_id=call_ids) as feed,
    ):
        for call_id in call_ids:
            cut()  # the first time, before any event has given it an id
            await empty_call(server.url, call_id)
            events += await take(feed, 2)
    assert [(event.call_id, event.type) for event in events] == [
        (call_id, kind) for call_id in call_ids for kind in ("call.started", "call.ended")
    ]
    async with Client(server.url).subscribe(call_id=call_ids, after=events[3].id) as later:
        assert await take(later, 2) == events[4:]


async def test_a_subscription_outlasts_a_restart_and_hears_of_the_hole():
    port = free_port()
    feed = Client(f"http://127.0.0.1:{port}").subscribe(types="call.ended")
    async with AsyncExitStack() as stack:
        with running_server(port=port):
            await stack.enter_async_context(feed)
        with running_server(port=port) as server:
            await empty_call(server.url, "after")
            missed, ended = await take(feed, 2)
    assert isinstance(missed, EventsMissed)
    assert ended.call_id == "after"


async def test_a_mistake_is_raised_and_not_retried(server):
    async with Client(server.url).subscribe(types="turn.angry") as feed:
        with pytest.raises(ServiceError, match="must be among"):
            await take(feed, 1)
    for url in ("127.0.0.1:8000", "http://", "http://127.0.0.1:port"):
        with pytest.raises(InputError, match="must look like"):
            await empty_call(url, "c")


async def test_an_empty_call_id_is_not_taken_for_every_call(server):
    async with Client(server.url).subscribe(call_id="") as feed:
        await empty_call(server.url, str(uuid4()))
        with pytest.raises(ServiceError, match="call_id"):
            await take(feed, 1)


async def test_leaving_a_subscription_ends_the_task_that_reads_it(server):
    async def follow():
        return [event async for event in feed]

    async with Client(server.url).subscribe(call_id=str(uuid4())) as feed:
        following = asyncio.create_task(follow())
        await asyncio.sleep(0)
    assert await asyncio.wait_for(following, 10) == []
