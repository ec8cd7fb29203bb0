"""Our own protocol: options in the URL, binary audio in, the call's events out."""

from collections.abc import Sequence

import orjson

from angerline.events import Event
from angerline.service.adapters.audio import headerless
from angerline.service.adapters.base import Adapter, EndTurn, Handshake, Item, ProtocolError, Stop
from angerline.service.adapters.messages import parse_object, quoted
from angerline.service.adapters.start import rate_in, require_mono, start_call


class NativeAdapter(Adapter):
    def __init__(self, handshake: Handshake) -> None:
        self._handshake = handshake

    def open(self) -> Sequence[Item]:
        query = self._handshake.query
        require_mono(query.get("channels"))
        options = {name: query[name] for name in ("encoding", "endpointing") if name in query}
        return (start_call(self._handshake.call_id, query, rate=rate_in(query), **options),)

    def receive(self, message: str | bytes) -> Sequence[Item]:
        if isinstance(message, bytes):
            return (headerless(message),)
        match parse_object(message).get("type"):
            case "end_turn":
                return (EndTurn(),)
            case "end_call":
                return (Stop(),)
            case other:
                raise ProtocolError(f"unknown type {quoted(other)}; send end_turn or end_call")

    def announce(self, event: Event) -> str:
        return event.to_json()

    def farewell(self, cause: str, error: bool) -> str | None:
        return orjson.dumps({"type": "error", "message": cause}).decode() if error else None
