"""Platforms that send one text message about the call, then bare audio until they close."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from uuid import uuid4

from angerline.events import Event
from angerline.features.audio.codecs import Encoding, sample_width
from angerline.service.adapters.audio import CallerChannel, headerless, parse_codec
from angerline.service.adapters.base import Adapter, Handshake, Item, ProtocolError, Stop
from angerline.service.adapters.messages import (
    JsonObject,
    PeerErrors,
    first_of,
    parameters_at,
    parse_object,
    quoted,
)
from angerline.service.adapters.start import RATE_NAMES, rate_in, require_mono, start_call

# mod_audio_stream can send a few frames ahead of its metadata, or no metadata at all.
GREETING_WAIT_BYTES = 16_000  # a second at 8 kHz

_CODEC_NAMES = ("content-type", "format", "encoding")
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
    return parameters_at(fields, "channel_variables") | fields


@dataclass(frozen=True)
class Dialect:
    read: Callable[[str], JsonObject]
    call_id: tuple[str, ...]  # the fields that may name the call, best first
    audio_fields: tuple[str, ...]  # those that describe the audio; a start event needs the first
    own_fields: tuple[str, ...] = ()  # the platform's, as against the operator's parameters
    start_event: str | None = None
    greeting_optional: bool = False
    takes_events: bool = False
    ends_with_empty_frame: bool = False  # as mod_audio_fork does at `graceful-shutdown`


DIALECTS = {
    "vonage": Dialect(
        parse_object,
        call_id=("call_id", "call", "uuid"),
        audio_fields=("content-type",),
        start_event="websocket:connected",
    ),
    "jambonz": Dialect(
        parse_object,
        call_id=("callSid", "call_id"),
        audio_fields=("sampleRate", "mixType"),
        own_fields=(
            *("accountSid", "applicationSid", "parentCallSid", "callId", "sbcCallid", "traceId"),
            *("direction", "callStatus", "sipStatus", "sipReason", "duration", "callTerminationBy"),
            *("from", "to", "callerId", "callerName", "customerData"),
            *("localSipAddress", "fsSipAddress", "publicIp", "fsPublicIp", "apiBaseUrl"),
            *("originatingSipIp", "originatingSipTrunkName"),
        ),
        ends_with_empty_frame=True,
    ),
    "freeswitch": Dialect(
        _json_or_free_text,
        call_id=("call_id", "call", "uuid", "callSid"),
        audio_fields=("encoding", "channels", *RATE_NAMES, *_MIX_NAMES),
        greeting_optional=True,
        takes_events=True,
        ends_with_empty_frame=True,
    ),
    "asterisk": Dialect(
        _asterisk_event,
        call_id=("call_id", "call", "channel_id", "connection_id"),
        audio_fields=("format",),
        own_fields=("channel", "channel_variables", "optimal_frame_size", "ptime"),
        start_event="MEDIA_START",
    ),
}


class _Format(NamedTuple):
    encoding: Encoding
    rate: str
    stereo: bool


class BinaryAdapter(Adapter):
    def __init__(self, dialect: Dialect, handshake: Handshake) -> None:
        self._dialect = dialect
        self._query = handshake.query
        self._call_id: str | None = None
        self._early = bytearray()  # audio that has overtaken the greeting
        self._assumed: _Format | None = None  # if the call had to start without one
        self._stereo: CallerChannel | None = None
        self._peer_errors = PeerErrors()

    def receive(self, message: str | bytes) -> Sequence[Item]:
        if isinstance(message, str):
            return self._control(message)
        if not message:
            return (*self.flush(), Stop()) if self._dialect.ends_with_empty_frame else ()
        if self._call_id is not None:
            return (self._caller_audio(message),)
        if not self._dialect.greeting_optional:
            raise ProtocolError("audio came before the message that describes the call")
        waited_enough = len(self._early) >= GREETING_WAIT_BYTES
        self._early += headerless(message)
        return self.flush() if waited_enough else ()

    def flush(self) -> Sequence[Item]:
        if not self._early:
            return ()
        items = self._start({}, self._take_early())
        self._assumed = self._format({})
        return items

    def announce(self, event: Event) -> str | None:
        # The wrapper is the one that makes mod_audio_fork raise a FreeSWITCH event.
        return f'{{"type":"json","data":{event.to_json()}}}' if self._dialect.takes_events else None

    def _caller_audio(self, audio: bytes) -> bytes:
        return self._stereo.pick(headerless(audio)) if self._stereo else headerless(audio)

    def _take_early(self) -> bytes:
        audio, self._early = bytes(self._early), bytearray()
        return audio

    def _control(self, text: str) -> Sequence[Item]:
        early = self._take_early()  # first, so that a refused greeting takes its audio with it
        try:
            fields = self._dialect.read(text)
        except ProtocolError:
            if self._call_id is None:
                raise
            return ()  # a dialplan may send any text during the call
        event = fields.get("event")
        if self._call_id is None and self._dialect.start_event in (None, event):
            return self._start(fields, early)
        if event == "ERROR":
            self._peer_errors.report(self._call_id, fields.get("error_text"))
        elif self._assumed and self._format(fields) != self._assumed:
            raise ProtocolError("the audio was described too late; put rate and mix in the URL")
        return ()

    def _start(self, greeting: JsonObject, early: bytes) -> Sequence[Item]:
        dialect, fields = self._dialect, {**self._query, **greeting}
        if dialect.start_event and dialect.audio_fields[0] not in fields:
            raise ProtocolError(f"{dialect.start_event} has no {dialect.audio_fields[0]}")
        encoding, rate, stereo = self._format(greeting)
        if stereo:
            self._stereo = CallerChannel(0, sample_width(encoding))

        not_custom = {"event", *dialect.audio_fields, *dialect.call_id, *dialect.own_fields}
        parameters = {name: value for name, value in fields.items() if name not in not_custom}
        call_id = first_of(fields, *dialect.call_id, default=uuid4())
        start = start_call(
            call_id if isinstance(call_id, dict | list) else str(call_id),
            parameters,
            encoding=encoding,
            rate=int(rate) if rate.isdecimal() and len(rate) < 10 else rate,
        )
        self._call_id = start.call_id
        return (start, self._caller_audio(early)) if early else (start,)

    def _format(self, greeting: JsonObject) -> _Format:
        """Only the dialect's own fields count: a custom parameter may be called `rate` too."""
        query, stated = (
            {name: source[name] for name in self._dialect.audio_fields if name in source}
            for source in (self._query, greeting)
        )
        fields = query | stated
        encoding, rate = parse_codec(first_of(fields, *_CODEC_NAMES, default="s16le"))
        channels = fields.get("channels")
        mix = first_of(fields, *_MIX_NAMES, default="stereo" if channels in (2, "2") else "mono")
        if mix == "mono":
            require_mono(channels)
        elif mix != "stereo":
            raise ProtocolError(f"mix type {quoted(mix)} is not the caller alone; stream mono")
        return _Format(encoding, str(rate or rate_in(stated, rate_in(query))), mix == "stereo")
