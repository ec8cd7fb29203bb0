"""What each telephony platform would send for a call. None of this does any I/O."""

import hmac
import secrets
import struct
import time
from base64 import b64decode, b64encode
from dataclasses import dataclass
from typing import Any, ClassVar
from urllib.parse import quote, urlsplit
from uuid import UUID, uuid4

import orjson

from angerline.client.connection import bearer
from angerline.errors import InputError
from angerline.features.audio.codecs import SAMPLE_RATE, Encoding, sample_width

Message = str | bytes

_STREAM_ID = "MZ" + 32 * "0"


def _json(**fields: object) -> str:
    return orjson.dumps(fields).decode()


def _base64(data: bytes) -> str:
    return b64encode(data).decode()


def _basic(key: str | None) -> dict[str, str]:
    return {"Authorization": "Basic " + _base64(f"angerline:{key}".encode())} if key else {}


@dataclass
class Platform:
    """One call's messages: `greeting`, then `media` for each packet, then `goodbye`."""

    call_id: str
    key: str | None = None
    secret: str | None = None  # for the platforms that sign their handshake

    encoding: ClassVar[Encoding] = "mulaw"
    packet_ms: ClassVar[int] = 20
    subprotocol: ClassVar[str | None] = None
    key_in_path: ClassVar[bool] = False

    @property
    def packet_bytes(self) -> int:
        return SAMPLE_RATE * sample_width(self.encoding) * self.packet_ms // 1000

    def path(self) -> str:
        key = f"/{quote(self.key, safe='')}" if self.key and self.key_in_path else ""
        return f"/v1/{type(self).__name__.lower()}{key}"

    def query(self) -> dict[str, str]:
        return {}

    def headers(self, url: str) -> dict[str, str]:
        return {} if self.key_in_path else bearer(self.key)

    def greeting(self) -> list[Message]:
        return []

    def media(self, audio: bytes) -> Message:
        return audio

    def goodbye(self) -> list[Message]:
        """With no goodbye, the platform just closes the socket."""
        return []


class Native(Platform):
    def path(self) -> str:
        return f"/v1/calls/{quote(self.call_id, safe='')}/audio"

    def goodbye(self) -> list[Message]:
        return [_json(type="end_call")]


class Twilio(Platform):
    key_in_path = True
    sequence_name: ClassVar[str] = "sequenceNumber"
    stream_name: ClassVar[str] = "streamSid"

    _sequence = 0
    _chunks = 0
    _sent_ms = 0.0

    def headers(self, url: str) -> dict[str, str]:
        if self.secret:
            signed = url.replace("ws://", "wss://", 1)  # Twilio calls no other kind of address
            signature = hmac.digest(self.secret.encode(), signed.encode(), "sha1")
            return {"X-Twilio-Signature": _base64(signature)}
        return super().headers(url)

    def greeting(self) -> list[Message]:
        return [_json(event="connected"), self._event("start", self._start())]

    def media(self, audio: bytes) -> Message:
        self._chunks += 1
        media = {
            "track": "inbound",
            "chunk": str(self._chunks),
            "timestamp": str(round(self._sent_ms)),
            "payload": _base64(audio),
        }
        self._sent_ms += self.packet_ms * len(audio) / self.packet_bytes
        return self._event("media", self._adjust(media))

    def goodbye(self) -> list[Message]:
        return [self._event("stop", {})]

    def _start(self) -> dict[str, Any]:
        media_format = {"encoding": "audio/x-mulaw", "sampleRate": 8000, "channels": 1}
        return {"callSid": self.call_id, "tracks": ["inbound"], "mediaFormat": media_format}

    def _adjust(self, media: dict[str, Any]) -> dict[str, Any]:
        return media

    def _event(self, name: str, body: dict[str, Any]) -> str:
        self._sequence += 1
        place = {self.sequence_name: str(self._sequence), self.stream_name: _STREAM_ID}
        return _json(event=name, **place, **{name: body})


class SignalWire(Twilio):
    key_in_path = False


class Telnyx(Twilio):
    sequence_name = "sequence_number"
    stream_name = "stream_id"
    key_in_path = False

    def headers(self, url: str) -> dict[str, str]:
        return {"x-telnyx-streaming-auth-token": self.key} if self.key else {}

    def _start(self) -> dict[str, Any]:
        media_format = {"encoding": "PCMU", "sample_rate": 8000, "channels": 1}
        return {"call_control_id": self.call_id, "media_format": media_format}


class Plivo(Twilio):
    stream_name = "streamId"

    _EPOCH_MS = 1_767_261_600_000

    def greeting(self) -> list[Message]:
        return [self._event("start", self._start())]

    def goodbye(self) -> list[Message]:
        return []

    def _start(self) -> dict[str, Any]:
        media_format = {"encoding": "audio/x-mulaw", "sampleRate": 8000}
        return {"callId": self.call_id, "tracks": ["inbound"], "mediaFormat": media_format}

    def _adjust(self, media: dict[str, Any]) -> dict[str, Any]:
        unix_ms = self._EPOCH_MS + int(media["timestamp"])
        return media | {"chunk": int(media["chunk"]), "timestamp": str(unix_ms)}


class Exotel(Twilio):
    encoding = "s16le"
    packet_ms = 100
    sequence_name = "sequence_number"
    stream_name = "stream_sid"
    key_in_path = False

    def headers(self, url: str) -> dict[str, str]:
        return _basic(self.key)

    def _start(self) -> dict[str, Any]:
        media_format = {"encoding": "audio/x-raw", "sample_rate": "8000", "bit_rate": "16"}
        return {"call_sid": self.call_id, "media_format": media_format}

    def _adjust(self, media: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in media.items() if name != "track"}


class Vonage(Platform):
    encoding = "s16le"

    def greeting(self) -> list[Message]:
        content_type = {"content-type": "audio/l16;rate=8000"}
        return [_json(event="websocket:connected", call_id=self.call_id, **content_type)]


class Jambonz(Platform):
    encoding = "s16le"
    subprotocol = "audio.jambonz.org"

    def headers(self, url: str) -> dict[str, str]:
        return _basic(self.key)

    def greeting(self) -> list[Message]:
        return [_json(sampleRate=8000, mixType="mono", callSid=self.call_id)]


class FreeSwitch(Platform):
    encoding = "s16le"

    def greeting(self) -> list[Message]:
        return [_json(call_id=self.call_id, rate=8000, mix="mono")]


class Asterisk(Platform):
    subprotocol = "media"

    def query(self) -> dict[str, str]:
        return {"call_id": self.call_id}

    def headers(self, url: str) -> dict[str, str]:
        return _basic(self.key)

    def greeting(self) -> list[Message]:
        return [_json(event="MEDIA_START", channel_id="1767261600.7", format="ulaw", ptime=20)]


class Genesys(Platform):
    packet_ms = 200

    def __init__(self, call_id: str, key: str | None = None, secret: str | None = None) -> None:
        super().__init__(call_id, key, secret)
        self._organization, self._session = str(uuid4()), str(uuid4())
        self._sent = 0
        self._position_s = 0.0

    def headers(self, url: str) -> dict[str, str]:
        headers = {
            "audiohook-organization-id": self._organization,
            "audiohook-session-id": self._session,
            "audiohook-correlation-id": str(uuid4()),
            "x-api-key": self.key or "none",
        }
        return headers | self._signature(self.secret, url, headers) if self.secret else headers

    def greeting(self) -> list[Message]:
        offers = [
            {"type": "audio", "format": "PCMU", "channels": channels, "rate": 8000}
            for channels in (["external", "internal"], ["external"])
        ]
        return [
            self.message(
                "open",
                organizationId=self._organization,
                conversationId=self.call_id,
                participant={"id": str(uuid4())},
                media=offers,
            )
        ]

    def media(self, audio: bytes) -> Message:
        self._position_s += len(audio) / SAMPLE_RATE
        return audio

    def goodbye(self) -> list[Message]:
        return [self.message("close", reason="end")]

    def message(self, kind: str, **parameters: object) -> str:
        self._sent += 1
        return _json(
            version="2",
            type=kind,
            id=self._session,
            seq=self._sent,
            serverseq=min(self._sent - 1, 1),  # it may lag, so `opened` is all that we count
            position=f"PT{self._position_s:.3f}S",
            parameters=parameters,
        )

    def _signature(self, secret: str, url: str, headers: dict[str, str]) -> dict[str, str]:
        parts, now = urlsplit(url), int(time.time())
        target = f"{parts.path}?{parts.query}".rstrip("?")
        signed = {"@request-target": target, "@authority": parts.netloc, **headers}
        names = " ".join(f'"{name}"' for name in signed)
        described = (
            f'({names});keyid="{headers["x-api-key"]}";nonce="{secrets.token_urlsafe()}"'
            f';alg="hmac-sha256";created={now};expires={now + 30}'
        )
        signed["@signature-params"] = described
        text = "\n".join(f'"{name}": {value}' for name, value in signed.items())
        try:
            digest = hmac.digest(b64decode(secret, validate=True), text.encode(), "sha256")
        except ValueError:
            raise InputError("a Genesys client secret is base64") from None
        return {"signature-input": f"sig1={described}", "signature": f"sig1=:{_base64(digest)}:"}


class AudioSocket(Platform):
    encoding = "s16le"

    def greeting(self) -> list[Message]:
        try:
            call_id = UUID(self.call_id)
        except ValueError:
            raise InputError("an AudioSocket call's id must be a UUID") from None
        self.call_id = str(call_id)  # as the service will spell it
        return [self._record(0x01, call_id.bytes)]

    def media(self, audio: bytes) -> Message:
        return self._record(0x10, audio)

    def _record(self, kind: int, payload: bytes) -> bytes:
        return struct.pack(">BH", kind, len(payload)) + payload


PLATFORMS: dict[str, type[Platform]] = {
    platform.__name__.lower(): platform
    for platform in (
        *(Native, Twilio, SignalWire, Telnyx, Plivo, Exotel),
        *(Vonage, Jambonz, FreeSwitch, Asterisk, Genesys, AudioSocket),
    )
}
