"""Driving an adapter without a socket."""

import base64
import json

from angerline.service.adapters.audiosocket import AudioSocketAdapter
from angerline.service.adapters.base import Handshake, Reply
from angerline.service.adapters.registry import ADAPTERS

CALL_ID = "6f1c0b52-3a7e-4d19-9c55-0e8a41d27b60"


def adapter_for(platform, call_id=None, headers=None, **query):
    if platform == "audiosocket":
        return AudioSocketAdapter()
    query |= {"call_id": call_id} if platform == "asterisk" and call_id else {}
    if platform == "azure" and call_id:
        headers = {"x-ms-call-connection-id": call_id}
    return ADAPTERS[platform](Handshake(query, headers or {}, call_id))


def feed(adapter, *messages):
    """The items that the messages give. Dictionaries are sent as JSON."""
    texts = (json.dumps(m) if isinstance(m, dict) else m for m in messages)
    return [item for text in texts for item in adapter.receive(text)]


def audio_in(items):
    return b"".join(item for item in items if isinstance(item, bytes))


def replies_in(items):
    return [json.loads(item.message) for item in items if isinstance(item, Reply)]


def media(audio, **fields):
    return {"event": "media", "media": {"payload": base64.b64encode(audio).decode(), **fields}}
