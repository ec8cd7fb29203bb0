"""One call's stream to the service, which goes on under the same id after the service restarts."""

import asyncio
import random
from collections import deque
from contextlib import suppress

from angerline.client import Call, Client, ServiceError
from angerline.features.audio.codecs import SAMPLE_RATE, Encoding
from angerline.siprec.refusal import log
from angerline.stream_options import StreamOptions

KEPT_S = 60  # of audio, while the service is away; and how long an ended call waits for it
PATIENCE_S = 40  # a host that loses power closes nothing, and TCP would wait a quarter of an hour
FIRST_RETRY_S, LONGEST_RETRY_S = 0.2, 2.0


class Uplink:
    def __init__(self, client: Client, call_id: str, encoding: Encoding) -> None:
        self._client, self._call_id = client, call_id
        self._options = StreamOptions(encoding=encoding)
        self._backlog: deque[tuple[bytes, bool]] = deque()  # audio, and whether it is a hold's
        self._backlog_bytes = self._lost_bytes = 0
        self._more = asyncio.Event()
        self._ended = False
        self.task = asyncio.create_task(self._run())

    def send(self, audio: bytes, held: bool) -> None:
        self._backlog.append((audio, held))
        self._backlog_bytes += len(audio)
        while self._backlog_bytes > KEPT_S * SAMPLE_RATE:
            self._lost_bytes += len(self._take()[0])
        self._more.set()

    def end(self) -> None:
        self._ended = True
        self._more.set()
        patience = asyncio.get_running_loop().call_later(KEPT_S, self.task.cancel)
        self.task.add_done_callback(lambda _: patience.cancel())

    def _take(self) -> tuple[bytes, bool]:
        audio, held = self._backlog.popleft()
        self._backlog_bytes -= len(audio)
        return audio, held

    async def _run(self) -> None:
        about = {"call_id": self._call_id}
        try:
            await self._stream_until_ended()
        except ServiceError as error:
            log.error(f"the call cannot be scored: {error}", extra=about)
        finally:
            if lost_s := round((self._lost_bytes + self._backlog_bytes) / SAMPLE_RATE, 1):
                log.error(f"{lost_s} s of the call never reached the service", extra=about)

    async def _stream_until_ended(self) -> None:
        wait_s = 0.0
        while True:
            try:
                async with self._client.call(
                    self._call_id, self._options, {"platform": "siprec"}, patience_s=PATIENCE_S
                ) as call:
                    sender = asyncio.create_task(self._send_backlog(call))
                    try:
                        async for _ in call:  # subscribers get the events from the service
                            wait_s = 0.0
                    finally:
                        sender.cancel()
                return
            except ServiceError as error:
                if not error.retryable:
                    raise
                if not wait_s:
                    log.warning(f"keeping audio: {error}", extra={"call_id": self._call_id})
            wait_s = min(2 * wait_s or FIRST_RETRY_S, LONGEST_RETRY_S)
            await asyncio.sleep(wait_s * random.uniform(0.5, 1))  # not every call at once

    async def _send_backlog(self, call: Call) -> None:
        holding = False  # each new stream starts so
        with suppress(ServiceError):  # the reader meets it too
            while self._backlog or not self._ended:
                if not self._backlog:
                    self._more.clear()
                    await self._more.wait()
                    continue
                audio, held = self._take()
                if held != holding:
                    await call.hold(holding := held)
                await call.send(audio)
            await call.end()
