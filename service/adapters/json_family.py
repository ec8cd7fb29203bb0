"""Twilio Media Streams and its imitators: JSON events that carry base64 audio."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import msgspec

from angerline.service.adapters.audio import ByteOrderCheck, parse_codec
from angerline.service.adapters.base import (
    Adapter,
    CloseCode,
    Handshake,
    Item,
    ProtocolError,
    Start,
    Stop,
)
from angerline.service.adapters.messages import (
    JsonObject,
    PeerErrors,
    object_at,
    parameters_at,
    parse_object,
    quoted,
)
from angerline.service.adapters.start import rate_in, require_mono, start_call
from angerline.service.adapters.timeline import Timeline

_CALLER_TRACKS = ("inbound", "inbound_track")
_OTHER_TRACKS = ("outbound", "outbound_track")
_NO_CODEC = (None, "", "base64")


class _Media(msgspec.Struct, gc=False):
    payload: bytes
    track: str | None = None
    chunk: int | None = None
    timestamp: float | None = None


class _MediaMessage(msgspec.Struct, gc=False):
    event: Literal["media"]
    media: _Media


# JSON, base64 and quoted numbers in one pass, at a quarter of the cost of taking them in turn.
_decode_media = msgspec.json.Decoder(_MediaMessage, strict=False).decode


@dataclass(frozen=True)
class Dialect:
    """The names that a platform uses inside its `start` object."""

    call_id: str
    media_format: str
    parameters: str
    default_codec: str = "audio/x-mulaw"
    timestamps_in_ms: bool = True


DIALECTS = {
    "twilio": Dialect("callSid", "mediaFormat", "customParameters"),
    "signalwire": Dialect("callSid", "mediaFormat", "customParameters"),
    "telnyx": Dialect(
        "call_control_id", "media_format", "custom_parameters", timestamps_in_ms=False
    ),
    "plivo": Dialect("callId", "mediaFormat", "customParameters"),
    "exotel": Dialect("call_sid", "media_format", "custom_parameters", default_codec="audio/x-raw"),
}


class JsonAdapter(Adapter):
    def __init__(self, dialect: Dialect, handshake: Handshake) -> None:
        self._dialect = dialect
        self._query = handshake.query
        self._call_id: str | None = None
        self._timeline: Timeline | None = None
        self._unnamed_track: str | None = "inbound"
        self._byte_order: ByteOrderCheck | None = None
        self._peer_errors = PeerErrors()

    def receive(self, message: str | bytes) -> Sequence[Item]:
        # Nearly every message is good audio, so try that first and diagnose only what fails.
        try:
            media = _decode_media(message).media
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return self._control(message)
        if self._timeline is None:
            raise ProtocolError("media came before start")
        if (track := media.track or self._unnamed_track) not in _CALLER_TRACKS:
            if track in _OTHER_TRACKS:
                return ()
            raise ProtocolError(f"media track {quoted(track)} is neither inbound nor outbound")
        audio = media.payload
        if self._byte_order and self._byte_order.finished_with(audio):
            self._byte_order = None
        return self._timeline.add(media.chunk, media.timestamp, audio)

    def flush(self) -> Sequence[Item]:
        return self._timeline.flush() if self._timeline else ()

    def _control(self, message: str | bytes) -> Sequence[Item]:
        if isinstance(message, bytes):
            raise ProtocolError(
                "this route takes JSON text, not binary messages", CloseCode.UNSUPPORTED_DATA
            )
        fields = parse_object(message)
        match fields.get("event"):
            case "start":
                return (self._start(fields),)
            case "media":
                raise ProtocolError(
                    "media needs a base64 payload, and numbers for chunk and timestamp",
                    CloseCode.INVALID_DATA,
                )
            case "stop":
                return (*self.flush(), Stop())
            case "error":
                self._peer_errors.report(self._call_id, object_at(fields, "payload").get("code"))
            case None:
                raise ProtocolError("the message names no event", CloseCode.INVALID_DATA)
        return ()

    def _start(self, fields: JsonObject) -> Start:
        if self._call_id is not None:
            raise ProtocolError("start came twice; one connection carries one stream")
        dialect, body = self._dialect, object_at(fields, "start")
        if dialect.call_id not in body:
            raise ProtocolError(f"start has no {dialect.call_id}; is this the platform's route?")
        self._check_tracks(body.get("tracks") or ["inbound"])
        parameters = {
            **self._query,
            **_extra_headers(fields.get("extra_headers")),
            **parameters_at(body, dialect.parameters),
        }

        media_format = object_at(body, dialect.media_format)
        require_mono(media_format.get("channels"))
        codec = media_format.get("encoding")
        # Exotel gives the payload's wrapping where the codec should be.
        encoding, rate = parse_codec(dialect.default_codec if codec in _NO_CODEC else codec)
        if encoding == "s16le" and parameters.get("encoding") == "s16be":
            encoding = "s16be"
        rate_field = rate_in(media_format, rate or rate_in(self._query))
        start = start_call(body[dialect.call_id], parameters, encoding=encoding, rate=rate_field)

        self._call_id = start.call_id
        self._timeline = Timeline(start.options.bytes_per_second, dialect.timestamps_in_ms)
        if encoding in ("s16le", "s16be"):
            self._byte_order = ByteOrderCheck(start.call_id, encoding)
        return start

    def _check_tracks(self, tracks: object) -> None:
        if not isinstance(tracks, list) or not any(track in _CALLER_TRACKS for track in tracks):
            raise ProtocolError(f"tracks {quoted(tracks)} lack the caller's own; stream inbound")
        if len(tracks) > 1:
            self._unnamed_track = None


def _extra_headers(headers: object) -> JsonObject:
    """Plivo's custom parameters, which live accounts send as `{X-PH-a: 1, X-PH-b: 2}`.

    Its documents show `a=1;b=2`, `a=1,b=2` and JSON.
    """
    if isinstance(headers, str):
        with suppress(ProtocolError):
            headers = parse_object(headers)
    if isinstance(headers, str):
        text = headers.strip()
        if text.startswith("{"):  # a value may hold commas and colons, as a URL does
            entries = re.split(r",(?= ?X-PH-| [\w-]+:)", text[1:].removesuffix("}"))
            pairs = [entry.partition(":") for entry in entries]
        else:
            pairs = [entry.partition("=") for entry in re.split("[;,]", text)]
        headers = {name.strip(): value.strip() for name, found, value in pairs if found}
    if not isinstance(headers, dict):
        return {}
    return {name.removeprefix("X-PH-"): value for name, value in headers.items()}
