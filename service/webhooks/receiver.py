"""One of the operator's URLs, and one attempt to POST an event to it."""

import asyncio
import hmac
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import NamedTuple

import httpx

from angerline.service.history import tags

REQUESTS_AT_ONCE = 128
TIMEOUT_S = 5
WORTH_RETRYING = {408, 425, 429, *range(500, 600)}


class Failure(NamedTuple):
    cause: str
    final: bool = False
    retry_after_s: float = 0.0


def signature(secret: str, timestamp: int, body: bytes) -> str:
    digest = hmac.digest(secret.encode(), b"%d.%b" % (timestamp, body), "sha256")
    return f"t={timestamp},v1={digest.hex()}"


def retry_after_s(header: str) -> float:
    """The header gives either seconds or a date."""
    with suppress(ValueError, OverflowError):
        if header.isdecimal():
            return float(header)
        return max(parsedate_to_datetime(header).timestamp() - time.time(), 0.0)
    return 0.0


class Receiver:
    """Each has its own connections, so one that is down holds up no other."""

    def __init__(self, url: str, secret: str) -> None:
        self.id = tags.tag("receiver", url)
        self._url = httpx.URL(url)
        self.host = self._url.host  # all that is logged, since the rest is often a secret
        self._secret = secret
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=16)
        self._client = httpx.AsyncClient(timeout=None, limits=limits)
        self._turns = asyncio.Semaphore(REQUESTS_AT_ONCE)

    async def post(self, event_json: str) -> Failure | None:
        try:
            async with self._turns, asyncio.timeout(TIMEOUT_S):
                reply = await self._request(event_json.encode())
        except (httpx.HTTPError, OSError) as error:
            return Failure(type(error).__name__)
        if reply.is_success:
            return None
        status, header = reply.status_code, reply.headers.get("Retry-After", "")
        return Failure(f"HTTP {status}", status not in WORTH_RETRYING, retry_after_s(header))

    async def close(self) -> None:
        await self._client.aclose()

    async def _request(self, body: bytes) -> httpx.Response:
        headers = {
            "Content-Type": "application/json",
            "Angerline-Signature": signature(self._secret, int(time.time()), body),
        }
        async with self._client.stream("POST", self._url, content=body, headers=headers) as reply:
            async for _ in reply.aiter_raw():
                pass  # read to the end, keeping nothing, so that the connection is used again
        return reply
