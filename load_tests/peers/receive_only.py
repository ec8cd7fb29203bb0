"""A handler that only receives packets, which is the ceiling of its transport."""

from angerline.events import CallEnded, CallStarted, CallSummary, Event, TurnSkipped

REPLY_EVERY_BYTES = 3 * 8000  # a reply now and then, to time


class ReceiveOnly:
    def __init__(self, call_id: str) -> None:
        self.started = CallStarted(call_id=call_id, platform="native")
        self._audio = bytearray()
        self._turns = 0

    def feed(self, data: bytes) -> list[Event]:
        self._audio += data
        if len(self._audio) < REPLY_EVERY_BYTES:
            return []
        self._audio.clear()
        self._turns += 1
        call_id = self.started.call_id
        return [
            TurnSkipped(call_id=call_id, turn=self._turns, start_s=0, end_s=0, reason="no_speech")
        ]

    def end(self) -> list[Event]:
        return [CallEnded(call_id=self.started.call_id, reason="hangup", summary=CallSummary())]
