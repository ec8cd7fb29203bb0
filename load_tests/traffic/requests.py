"""Requests that are sent as fast as the service takes them."""

import asyncio
import secrets
from urllib.request import ProxyHandler, build_opener

from angerline.client import Client
from angerline.events import CallEnded
from angerline.stream_options import StreamOptions

_HTTP = build_opener(ProxyHandler({}))


async def send_fast(
    url: str, audio: bytes, options: StreamOptions | None = None, size: int | None = None
) -> None:
    """One whole call on the native route, in messages of `size` bytes or the client's own."""
    size = size or len(audio)
    async with Client(url).call(secrets.token_hex(8), options) as call:
        for start in range(0, len(audio), size):
            await call.send(audio[start : start + size])
        await call.end()
        *_, ended = [event async for event in call]
    assert isinstance(ended, CallEnded) and ended.reason == "hangup", ended


async def upload(url: str, mulaw: bytes) -> None:
    await asyncio.to_thread(_request, f"{url}/v1/score?encoding=mulaw", mulaw)


async def get(url: str, path: str) -> None:
    await asyncio.to_thread(_request, url + path)


def _request(url: str, body: bytes | None = None) -> None:
    with _HTTP.open(url, body, timeout=60) as reply:
        reply.read()
