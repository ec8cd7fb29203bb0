"""One call over the native protocol."""

from collections.abc import AsyncIterator

import orjson
from websockets import CloseCode, ConnectionClosed
from websockets.asyncio.client import ClientConnection

from angerline.client.connection import EventReader, ServiceError, error_from
from angerline.events import Event, EventsMissed

MAX_MESSAGE_BYTES = 32_000


class Call:
    """Send audio from one task and iterate over the events in another, or one after the other.

    A lost connection raises `ServiceError`. Open the same id again, and the call goes on.
    """

    def __init__(self, socket: ClientConnection) -> None:
        self._reader = EventReader(socket)

    async def send(self, audio: bytes) -> None:
        """Send any amount of audio, in the call's encoding."""
        for start in range(0, len(audio), MAX_MESSAGE_BYTES):
            await self._send(audio[start : start + MAX_MESSAGE_BYTES])

    async def end_turn(self) -> None:
        await self._send('{"type":"end_turn"}')

    async def set_prompt(self, prompt: str | None) -> None:
        """Name the prompt that turns which start from here on are answering."""
        await self._send(orjson.dumps({"type": "context", "prompt": prompt}).decode())

    async def pause(self) -> None:
        """Audio sent from here until `resume` is neither scored nor kept."""
        await self._send('{"type":"pause"}')

    async def resume(self) -> None:
        await self._send('{"type":"resume"}')

    async def hold(self, on: bool) -> None:
        """A gateway's own pause, whose end does not lift one that a dialogue manager asked for."""
        await self._send('{"type":"hold"}' if on else '{"type":"unhold"}')

    async def end(self) -> None:
        """Hang up. The open turn is scored, and `call.ended` is the last event."""
        await self._send('{"type":"end_call"}')

    async def __aiter__(self) -> AsyncIterator[Event]:
        """If the service cut the call short, `ServiceError` follows `call.ended` with the cause."""
        try:
            while True:
                event = await self._reader.next()
                assert not isinstance(event, EventsMissed)
                yield event
        except ServiceError:
            if self._reader.socket.close_code != CloseCode.NORMAL_CLOSURE:
                raise

    async def _send(self, message: str | bytes) -> None:
        try:
            await self._reader.socket.send(message)
        except ConnectionClosed as closed:
            raise error_from(closed) from None
