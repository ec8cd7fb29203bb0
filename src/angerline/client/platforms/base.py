"""What all simulated platforms share, and our own protocol."""

from base64 import b64encode
from dataclasses import dataclass
from typing import ClassVar
from urllib.parse import quote

import orjson

from angerline.client.connection import bearer
from angerline.features.audio.codecs import SAMPLE_RATE, Encoding, sample_width

Message = str | bytes


def to_json(**fields: object) -> str:
    return orjson.dumps(fields).decode()


def to_base64(data: bytes) -> str:
    return b64encode(data).decode()


def basic(key: str | None) -> dict[str, str]:
    return {"Authorization": "Basic " + to_base64(f"angerline:{key}".encode())} if key else {}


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
        return [to_json(type="end_call")]
