"""Platforms that send their audio as base64, in JSON."""

import hmac
from datetime import UTC, datetime, timedelta
from typing import Any, ClassVar
from uuid import uuid4

from angerline.client.platforms.base import Message, Platform, basic, to_base64, to_json
from angerline.features.audio.codecs import SAMPLE_RATE

_STREAM_ID = "MZ" + 32 * "0"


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
            return {"X-Twilio-Signature": to_base64(signature)}
        return super().headers(url)

    def greeting(self) -> list[Message]:
        return [to_json(event="connected"), self._event("start", self._start())]

    def media(self, audio: bytes) -> Message:
        self._chunks += 1
        media = {
            "track": "inbound",
            "chunk": str(self._chunks),
            "timestamp": str(round(self._sent_ms)),
            "payload": to_base64(audio),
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
        return to_json(event=name, **place, **{name: body})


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
        return basic(self.key)

    def _start(self) -> dict[str, Any]:
        media_format = {"encoding": "base64", "sample_rate": "8000", "bit_rate": "128kbps"}
        return {"call_sid": self.call_id, "media_format": media_format}

    def _adjust(self, media: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in media.items() if name != "track"}


class Azure(Platform):
    """Unmixed, with the caller on a telephone. Azure's own rates are 16 and 24 kHz."""

    encoding = "s16le"
    key_in_path = True

    _CALLER = "4:+15550100"

    _time = datetime(2026, 1, 1, tzinfo=UTC)

    def headers(self, url: str) -> dict[str, str]:
        return {"x-ms-call-connection-id": self.call_id}

    def greeting(self) -> list[Message]:
        metadata = {
            "subscriptionId": str(uuid4()),
            "encoding": "PCM",
            "sampleRate": SAMPLE_RATE,
            "channels": 1,
            "length": self.packet_bytes,
        }
        return [to_json(kind="AudioMetadata", audioMetadata=metadata)]

    def media(self, audio: bytes) -> Message:
        packet = {
            "timestamp": self._time.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "participantRawID": self._CALLER,
            "data": to_base64(audio),
            "silent": not any(audio),
        }
        self._time += timedelta(milliseconds=self.packet_ms * len(audio) / self.packet_bytes)
        return to_json(kind="AudioData", audioData=packet)
