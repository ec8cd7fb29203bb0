"""Our own protocol: options in the URL, binary audio in, the call's events out."""

from collections.abc import Sequence
from dataclasses import replace

import orjson

from angerline.events import Event
from angerline.service.adapters.audio import headerless
from angerline.service.adapters.base import (
    Adapter,
    EndTurn,
    Handshake,
    Hold,
    Item,
    Pause,
    Prompt,
    ProtocolError,
    Stop,
)
from angerline.service.adapters.messages import JsonObject, parse_object, quoted
from angerline.service.adapters.start import TURN_OPTIONS, rate_in, require_mono, start_call

MAX_PROMPT_CHARS = 128
GATEWAYS = ("siprec",)  # our own clients, whose calls are listed under their name

_COMMANDS: dict[str, Item] = {
    "end_turn": EndTurn(),
    "end_call": Stop(),
    "pause": Pause(True),
    "resume": Pause(False),
    "hold": Hold(True),
    "unhold": Hold(False),
}


def prompt_in(context: JsonObject) -> str | None:
    """The prompt that a context names, in a message or over HTTP. An empty one clears it."""
    prompt = context.get("prompt", False)
    if prompt is None or (
        isinstance(prompt, str) and prompt.isprintable() and len(prompt) <= MAX_PROMPT_CHARS
    ):
        return prompt or None
    raise ProtocolError(
        f"a context needs a `prompt`: up to {MAX_PROMPT_CHARS} printable characters, or null"
    )


class NativeAdapter(Adapter):
    def __init__(self, handshake: Handshake) -> None:
        self._handshake = handshake

    def open(self) -> Sequence[Item]:
        query = dict(self._handshake.query)
        require_mono(query.get("channels"))
        gateway = query.pop("platform") if query.get("platform") in GATEWAYS else None
        # Passed as options, a bad one is refused: this client, unlike a platform, reads errors.
        names = ("encoding", "endpointing", *TURN_OPTIONS)
        options = {name: query[name] for name in names if name in query}
        start = start_call(self._handshake.call_id, query, rate=rate_in(query), **options)
        return (replace(start, platform=gateway),)

    def receive(self, message: str | bytes) -> Sequence[Item]:
        if isinstance(message, bytes):
            return (headerless(message),)
        fields = parse_object(message)
        kind = fields.get("type")
        if kind == "context":
            return (Prompt(prompt_in(fields)),)
        if isinstance(kind, str) and kind in _COMMANDS:
            return (_COMMANDS[kind],)
        raise ProtocolError(f"unknown type {quoted(kind)}; send {', '.join(_COMMANDS)} or context")

    def announce(self, event: Event) -> str:
        return event.to_json()

    def farewell(self, cause: str, error: bool) -> str | None:
        return orjson.dumps({"type": "error", "message": cause}).decode() if error else None
