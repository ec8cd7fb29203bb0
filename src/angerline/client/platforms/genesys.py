"""Genesys Cloud's side of an AudioHook session."""

import hmac
import secrets
import time
from base64 import b64decode
from urllib.parse import urlsplit
from uuid import uuid4

from angerline.client.platforms.base import Message, Platform, to_base64, to_json
from angerline.errors import InputError
from angerline.features.audio.codecs import SAMPLE_RATE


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
                language="en-us",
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
        return to_json(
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
        return {"signature-input": f"sig1={described}", "signature": f"sig1=:{to_base64(digest)}:"}
