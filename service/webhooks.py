"""Events POSTed to the operator's URLs: signed, in order for each call, with bounded retries."""

import asyncio
import hmac
import logging
import time
from contextlib import suppress

import httpx

from angerline.service.bus.log import Record, format_id
from angerline.service.monitoring.stats import Stats
from angerline.service.settings import Settings

logger = logging.getLogger(__name__)

LANES = 16  # requests at once to each URL; a call keeps to one lane
LANE_LENGTH = 1000
TIMEOUT_S = 5
RETRY_DELAYS_S = (0.5, 2, 8, 30)
WORTH_RETRYING = {408, 425, 429, *range(500, 600)}


def signature(secret: str, timestamp: int, body: bytes) -> str:
    digest = hmac.digest(secret.encode(), b"%d.%b" % (timestamp, body), "sha256")
    return f"t={timestamp},v1={digest.hex()}"


class Webhook:
    """One URL. Each has its own queues, so one that is down holds up no other."""

    def __init__(self, url: str, secret: str, settings: Settings, stats: Stats) -> None:
        self._url = httpx.URL(url)
        self._secret = secret
        self._types = settings.webhook_types
        self._stats = stats
        self._client = httpx.AsyncClient(timeout=None)
        self._lanes = [asyncio.Queue[Record](LANE_LENGTH) for _ in range(LANES)]
        self._tasks = [asyncio.create_task(self._work(lane)) for lane in self._lanes]
        self._unsent = 0

    def offer(self, record: Record) -> None:
        if record.type not in self._types:
            return
        try:
            self._lanes[hash(record.call_id) % LANES].put_nowait(record)
            self._unsent += 1
        except asyncio.QueueFull:
            self._give_up(record, "too many are waiting")

    async def close(self, patience_s: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(patience_s):
                for lane in self._lanes:
                    await lane.join()
        if self._unsent:
            logger.error("webhooks unsent", extra={"host": self._url.host, "count": self._unsent})
        for task in self._tasks:
            task.cancel()
        await self._client.aclose()

    async def _work(self, lane: asyncio.Queue[Record]) -> None:
        while True:
            await self._deliver(await lane.get())
            self._unsent -= 1
            lane.task_done()

    async def _deliver(self, record: Record) -> None:
        for delay_s in (0, *RETRY_DELAYS_S):
            await asyncio.sleep(delay_s)
            try:
                status = await asyncio.wait_for(self._post(record), TIMEOUT_S)
            except (httpx.HTTPError, OSError) as error:
                cause = type(error).__name__
                continue
            if httpx.codes.is_success(status):
                self._stats.count("webhooks_delivered")
                return
            cause = f"HTTP {status}"
            if status not in WORTH_RETRYING:
                break
        self._give_up(record, cause)

    async def _post(self, record: Record) -> int:
        body = record.json.encode()
        headers = {
            "Content-Type": "application/json",
            "Angerline-Signature": signature(self._secret, int(time.time()), body),
        }
        async with self._client.stream("POST", self._url, content=body, headers=headers) as reply:
            async for _ in reply.aiter_raw():
                pass  # read to the end, keeping nothing, so that the connection is used again
        return reply.status_code

    def _give_up(self, record: Record, cause: str) -> None:
        self._stats.count("webhooks_failed")
        # Only the host is logged, since the rest of a webhook's URL is often a secret.
        details = {"host": self._url.host, "event": format_id(record.position), "cause": cause}
        logger.warning("webhook not delivered", extra=details)
