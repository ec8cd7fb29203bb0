"""One call over the native protocol."""

from collections.abc import AsyncIterator

from websockets import CloseCode, ConnectionClosed
from websockets.asyncio.client import ClientConnection

from angerline.client.connection import EventReader, ServiceError, error_from
from angerline.events import Event, EventsMissed

MAX_MESSAGE_BYTES = 32_000


class Call:
    """Send audio from one task and iterate over the events in another, or one after the other.

    A lost connection ends the call with `ServiceError`, since the service keeps no audio to resume.
    """

    def __init__(self, socket: ClientConnection) -> None:
        self._reader = EventReader(socket)

    async def send(self, audio: bytes) -> None:
        """Send any amount of audio, in the call's encoding."""
        for start in range(0, len(audio), MAX_MESSAGE_BYTES):
            await self._send(audio[start : start + MAX_MESSAGE_BYTES])

    async def end_turn(self) -> None:
        await self._send('{"type":"end_turn"}')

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
