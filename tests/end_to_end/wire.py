"""The service as a stranger's code sees it: plain sockets and JSON, without our client."""

import asyncio
import json
import uuid
from contextlib import suppress
from functools import cache

import httpx
from websockets import ConnectionClosed
from websockets.asyncio.client import connect

from angerline.demo.sample_call import calm_call
from angerline.features.audio.codecs import encode

END_TURN = '{"type":"end_turn"}'
END_CALL = '{"type":"end_call"}'
KEY = "a-key-with-both-rights"


@cache
def speech():
    """Four synthetic turns in mu-law, with a pause before and after each."""
    return encode(calm_call(), "mulaw")


def open_turn():
    """Audio that stops in the middle of its first turn."""
    return speech()[:14000]


def new_id():
    return f"call-{uuid.uuid4().hex}"


def http(server, **options):
    return httpx.AsyncClient(base_url=server.url, verify=False, timeout=20, **options)


def socket(server, path, **options):
    return connect(server.ws_url + path, proxy=None, max_queue=None, **options)


def call(server, call_id=None, query="", **options):
    return socket(server, f"/v1/calls/{call_id or new_id()}/audio?{query}", **options)


async def send_packets(websocket, audio, size=160):
    for start in range(0, len(audio), size):
        await websocket.send(audio[start : start + size])


async def read(websocket, until=None):
    """Messages up to the first of type `until`, or up to the close."""
    messages = []
    with suppress(ConnectionClosed):
        async with asyncio.timeout(20):
            while not messages or messages[-1]["type"] != until:
                messages.append(json.loads(await websocket.recv()))
    return messages


async def whole_call(server, call_id=None, audio=None, size=160, query="", **options):
    async with call(server, call_id, query, **options) as websocket:
        await send_packets(websocket, audio or speech(), size)
        await websocket.send(END_CALL)
        events = await read(websocket)
    assert websocket.close_code == 1000
    return events


def types(events):
    """Whether a call escalates is the model's business, not the server's."""
    return [e["type"] for e in events if e["type"] not in ("call.escalated", "call.calmed")]


def verdicts(events):
    scored = (event for event in events if event["type"] == "turn.scored")
    return [(event["start_s"], event["end_s"], event["probability"]) for event in scored]


def without_ids(events):
    return [{name: value for name, value in event.items() if name != "id"} for event in events]
