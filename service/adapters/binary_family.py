"""Platforms that send one text message about the call, then bare audio until they close."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from uuid import uuid4

from angerline.events import Event
from angerline.features.audio.codecs import sample_width
from angerline.service.adapters.audio import CallerChannel, headerless, parse_codec
from angerline.service.adapters.base import Adapter, Handshake, Item, ProtocolError, Start
from angerline.service.adapters.messages import (
    JsonObject,
    PeerErrors,
    first_of,
    object_at,
    parse_object,
    quoted,
)
from angerline.service.adapters.start import rate_in, require_mono, start_call

_MIX_NAMES = ("mixType", "mix_type", "mix")
_ASTERISK_RATES = {"44": 44100}  # any other slin suffix is a whole number of kilohertz
_ASTERISK_SLIN = re.compile(r"slin(\d{1,3})")


def _json_or_free_text(text: str) -> JsonObject:
    return parse_object(text) if text.lstrip().startswith("{") else {}


def _asterisk_event(text: str) -> JsonObject:
    """Read either of chan_websocket's formats: JSON, or `EVENT name:value name:value`."""
    if text.startswith("{"):
        fields = parse_object(text)
    else:
        event, *pairs = text.split(" ")
        fields = {"event": event} | dict(pair.partition(":")[::2] for pair in pairs)
    if slin := _ASTERISK_SLIN.fullmatch(str(fields.get("format"))):
        fields["format"] = f"slin;rate={_ASTERISK_RATES.get(slin[1], int(slin[1]) * 1000)}"
    return object_at(fields, "channel_variables") | fields


@dataclass(frozen=True)
class Dialect:
    read: Callable[[str], JsonObject]
    call_id: tuple[str, ...]  # the fields that may name the call, best first
    codec: str  # the field that names the codec
    own_fields: tuple[str, ...] = ()  # the platform's, as against the operator's parameters
    start_event: str | None = None
    greeting_optional: bool = False
    takes_events: bool = False


DIALECTS = {
    "vonage": Dialect(
        parse_object,
        call_id=("call_id", "call", "uuid"),
        codec="content-type",
        start_event="websocket:connected",
    ),
    "jambonz": Dialect(
        parse_object,
        call_id=("callSid", "call_id"),
        codec="encoding",
        own_fields=(
            *("accountSid", "applicationSid", "parentCallSid", "callId", "sbcCallid", "traceId"),
            *("direction", "callStatus", "sipStatus", "sipReason", "localSipAddress", "publicIp"),
            *("originatingSipIp", "originatingSipTrunkName"),
        ),
    ),
    "freeswitch": Dialect(
        _json_or_free_text,
        call_id=("call_id", "call", "uuid", "callSid"),
        codec="encoding",
        greeting_optional=True,
        takes_events=True,
    ),
    "asterisk": Dialect(
        _asterisk_event,
        call_id=("call_id", "call", "channel_id", "connection_id"),
        codec="format",
        own_fields=("channel", "channel_variables", "optimal_frame_size", "ptime"),
        start_event="MEDIA_START",
    ),
}


class BinaryAdapter(Adapter):
    def __init__(self, dialect: Dialect, handshake: Handshake) -> None:
        self._dialect = dialect
        self._query = handshake.query
        self._call_id: str | None = None
        self._stereo: CallerChannel | None = None
        self._peer_errors = PeerErrors()

    def receive(self, message: str | bytes) -> Sequence[Item]:
        if isinstance(message, str):
            return self._control(self._dialect.read(message))
        if self._call_id is not None:
            return (self._caller_audio(message),)
        if not self._dialect.greeting_optional:
            raise ProtocolError("audio came before the message that describes the call")
        return self._start({}), self._caller_audio(message)

    def announce(self, event: Event) -> str | None:
        # The wrapper is the one that makes mod_audio_fork raise a FreeSWITCH event.
        return f'{{"type":"json","data":{event.to_json()}}}' if self._dialect.takes_events else None

    def _caller_audio(self, audio: bytes) -> bytes:
        return self._stereo.pick(headerless(audio)) if self._stereo else headerless(audio)

    def _control(self, fields: JsonObject) -> Sequence[Item]:
        event = fields.get("event")
        if event == "ERROR":
            self._peer_errors.report(self._call_id, fields.get("error_text"))
        elif self._call_id is None and self._dialect.start_event in (None, event):
            return (self._start(fields),)
        return ()

    def _start(self, greeting: JsonObject) -> Start:
        dialect, fields = self._dialect, {**self._query, **greeting}
        if dialect.start_event and dialect.codec not in fields:
            raise ProtocolError(f"{dialect.start_event} has no {dialect.codec}")
        encoding, rate = parse_codec(fields.get(dialect.codec, "s16le"))

        channels = fields.get("channels")
        mix = first_of(fields, *_MIX_NAMES, default="stereo" if channels in (2, "2") else "mono")
        if mix == "stereo":
            self._stereo = CallerChannel(0, sample_width(encoding))
        elif mix == "mono":
            require_mono(channels)
        else:
            raise ProtocolError(f"mix type {quoted(mix)} is not the caller alone; stream mono")

        not_custom = {"event", dialect.codec, *dialect.call_id, *dialect.own_fields, *_MIX_NAMES}
        parameters = {name: value for name, value in fields.items() if name not in not_custom}
        call_id = first_of(fields, *dialect.call_id, default=uuid4())
        start = start_call(
            call_id if isinstance(call_id, dict | list) else str(call_id),
            parameters,
            encoding=encoding,
            rate=rate or rate_in(greeting, rate_in(self._query)),
        )
        self._call_id = start.call_id
        return start
