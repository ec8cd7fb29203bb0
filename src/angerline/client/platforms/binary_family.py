"""Platforms that describe the call once, and then send bare audio."""

import struct
from uuid import UUID

from angerline.client.platforms.base import Message, Platform, basic, to_json
from angerline.errors import InputError


class Vonage(Platform):
    encoding = "s16le"

    def greeting(self) -> list[Message]:
        content_type = {"content-type": "audio/l16;rate=8000"}
        return [to_json(event="websocket:connected", call_id=self.call_id, **content_type)]


class Jambonz(Platform):
    encoding = "s16le"
    subprotocol = "audio.jambonz.org"

    def headers(self, url: str) -> dict[str, str]:
        return basic(self.key)

    def greeting(self) -> list[Message]:
        return [to_json(sampleRate=8000, mixType="mono", callSid=self.call_id)]


class FreeSwitch(Platform):
    encoding = "s16le"

    def greeting(self) -> list[Message]:
        return [to_json(call_id=self.call_id, rate=8000, mix="mono")]


class Asterisk(Platform):
    subprotocol = "media"

    def query(self) -> dict[str, str]:
        return {"call_id": self.call_id}

    def headers(self, url: str) -> dict[str, str]:
        return basic(self.key)

    def greeting(self) -> list[Message]:
        return [to_json(event="MEDIA_START", channel_id="1767261600.7", format="ulaw", ptime=20)]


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
