"""Azure Communication Services' audio streaming: JSON messages, one participant in each."""

import logging
from collections.abc import Sequence
from datetime import datetime
from typing import Literal

import msgspec

from angerline.service.adapters.audio import headerless, parse_codec
from angerline.service.adapters.base import (
    Adapter,
    CloseCode,
    Handshake,
    Item,
    ProtocolError,
    Start,
)
from angerline.service.adapters.messages import JsonObject, object_at, parse_object
from angerline.service.adapters.start import rate_in, require_mono, start_call
from angerline.service.adapters.timestamps import StreamClock

_TELEPHONE = "4:"  # how the raw id of a participant with a phone number begins
_PATIENCE_PACKETS = 1500  # 30 s of other people's speech

log = logging.getLogger(__name__)


class _Audio(msgspec.Struct, gc=False):
    data: bytes
    timestamp: str | None = None
    participant: str | None = msgspec.field(default=None, name="participantRawID")
    silent: bool = False


class _AudioMessage(msgspec.Struct, gc=False):
    kind: Literal["AudioData"]
    audio: _Audio = msgspec.field(name="audioData")


_decode_audio = msgspec.json.Decoder(_AudioMessage).decode


class AzureAdapter(Adapter):
    """The caller is the `participant` in the URL, or else the first one who is on a telephone."""

    def __init__(self, handshake: Handshake) -> None:
        self._parameters = dict(handshake.query)
        self._call_id = self._parameters.pop("call_id", None) or handshake.headers.get(
            "x-ms-call-connection-id"
        )
        # A phone number's plus sign reads as a space, unless the URL escapes it.
        self._caller = self._parameters.pop("participant", "").replace(" ", "+")
        self._caller_heard = False
        self._others_packets = 0
        self._timekeeper: str | None = None  # the first of the other participants
        self._clock: StreamClock | None = None

    def receive(self, message: str | bytes) -> Sequence[Item]:
        try:
            packet = _decode_audio(message).audio
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return self._control(parse_object(message))
        if self._clock is None:
            raise ProtocolError("AudioData came before AudioMetadata")
        if not self._caller and (packet.participant or "").startswith(_TELEPHONE):
            self._caller = packet.participant or ""
        if self._caller and packet.participant == self._caller:
            self._caller_heard = True
            return self._clock.add(_milliseconds(packet.timestamp), headerless(packet.data))
        if not (packet.participant or packet.silent):
            raise ProtocolError("the audio names no participant, so it is mixed; stream unmixed")
        return () if self._caller_heard else self._await_caller(packet, self._clock)

    def flush(self) -> Sequence[Item]:
        return self._clock.flush() if self._clock else ()

    def _await_caller(self, packet: _Audio, clock: StreamClock) -> Sequence[Item]:
        """Another's packets stand in as silence, so that turns count from the stream's start."""
        if not packet.silent:
            self._others_packets += 1
            if self._others_packets == _PATIENCE_PACKETS:
                log.warning(
                    "only others have spoken on call %r; put the caller's raw id in the URL, "
                    "as participant=ID",
                    self._call_id,
                )
        if self._timekeeper is None:
            self._timekeeper = packet.participant
        if packet.participant != self._timekeeper:
            return ()
        return clock.add(_milliseconds(packet.timestamp), bytes(len(packet.data)))

    def _control(self, fields: JsonObject) -> Sequence[Item]:
        match fields.get("kind"):
            case "AudioMetadata" if self._clock is None:
                return (self._start(object_at(fields, "audioMetadata")),)
            case "AudioData":
                raise ProtocolError("AudioData needs its data in base64", CloseCode.INVALID_DATA)
            case None:
                raise ProtocolError("the message names no kind", CloseCode.INVALID_DATA)
        return ()

    def _start(self, metadata: JsonObject) -> Start:
        require_mono(metadata.get("channels"))
        encoding, _ = parse_codec(metadata.get("encoding", "PCM"))
        start = start_call(
            self._call_id or metadata.get("subscriptionId"),
            self._parameters,
            encoding=encoding,
            rate=rate_in(metadata, 16000),
        )
        self._call_id = start.call_id
        self._clock = StreamClock(start.options.bytes_per_second)
        return start


def _milliseconds(timestamp: str | None) -> float | None:
    try:
        return datetime.fromisoformat(timestamp or "").timestamp() * 1000
    except (ValueError, OverflowError):
        return None  # the audio is still good
