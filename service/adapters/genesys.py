"""Genesys Cloud AudioHook v2 (https://developer.genesys.cloud/devapps/audiohook), listen-only."""

import re
from collections.abc import Sequence
from enum import Enum

import orjson

from angerline.features.audio.codecs import sample_width
from angerline.service.adapters.audio import CallerChannel, parse_codec
from angerline.service.adapters.base import (
    Adapter,
    CloseCode,
    Gap,
    Handshake,
    Hold,
    Item,
    ProtocolError,
    Reply,
    Stop,
)
from angerline.service.adapters.messages import (
    MAX_GAP_S,
    JsonObject,
    PeerErrors,
    object_at,
    parameters_at,
    parse_object,
    quoted,
)
from angerline.service.adapters.start import start_call

_PROBE_ID = "00000000-0000-0000-0000-000000000000"
_NUMBER = r"(\d{1,12}(?:\.\d{0,30})?|\.\d{1,30})"
_DURATION = re.compile(f"PT(?:{_NUMBER}H)?(?:{_NUMBER}M)?(?:{_NUMBER}S)?")
_END_REASONS = {"error": "error", "reconnect": "disconnected"}  # any other close is a hang-up
_FORMATS = ("PCMU", "L16")
_CHANNELS = (["external"], ["external", "internal"], ["internal", "external"])  # best first


class _State(Enum):
    NEW = "before open"
    PROBING = "during a connection probe"
    STREAMING = "while streaming"
    PAUSED = "while paused"
    CLOSING = "after disconnect"
    CLOSED = "after close"


# The state that each message leads to; `open` leads to PROBING instead for a probe. Any state
# takes `ping`, `error` and `close`, and types that are not listed here are ignored.
_TRANSITIONS = {
    "open": {_State.NEW: _State.STREAMING},
    "paused": {_State.STREAMING: _State.PAUSED, _State.PAUSED: _State.PAUSED},
    "resumed": {_State.PAUSED: _State.STREAMING, _State.STREAMING: _State.STREAMING},
    "discarded": {_State.STREAMING: _State.STREAMING, _State.PAUSED: _State.PAUSED},
}


class GenesysAdapter(Adapter):
    peer_answers_farewell = True

    def __init__(self, handshake: Handshake) -> None:
        self._query = handshake.query
        self._organization = handshake.headers.get("audiohook-organization-id")
        self._session = handshake.headers.get("audiohook-session-id")
        self._state = _State.NEW
        self._sent = 0
        self._received = 0
        self._call_id: str | None = None
        self._stereo: CallerChannel | None = None
        self._peer_errors = PeerErrors()

    def receive(self, message: str | bytes) -> Sequence[Item]:
        if isinstance(message, bytes):
            return self._audio(message)
        if self._state is _State.CLOSED:
            return ()
        fields = parse_object(message)
        self._check_envelope(fields)
        kind, parameters = str(fields.get("type")), object_at(fields, "parameters")
        if kind in _TRANSITIONS:
            if self._state in (_State.PROBING, _State.CLOSING):
                return ()
            if self._state not in _TRANSITIONS[kind]:
                raise ProtocolError(f"{kind} came {self._state.value}")
            self._state = _TRANSITIONS[kind][self._state]

        match kind:
            case "open":
                return self._open(parameters)
            case "ping":
                return (self._reply("pong"),)
            case "paused":
                return (Hold(paused=True),)
            case "resumed":
                return Hold(paused=False), _gap(parameters)
            case "discarded":
                return (_gap(parameters),)
            case "error":
                self._peer_errors.report(self._call_id, parameters.get("code"))
            case "close":
                self._state = _State.CLOSED
                reason = _END_REASONS.get(str(parameters.get("reason")), "hangup")
                return Stop(reason, close=False), self._reply("closed")
        return ()

    def farewell(self, cause: str, error: bool) -> str | None:
        if self._session is None or self._state in (_State.CLOSING, _State.CLOSED):
            return None
        self._state = _State.CLOSING
        return self._reply(
            "disconnect", reason="error" if error else "completed", info=cause
        ).message

    def _audio(self, audio: bytes) -> Sequence[Item]:
        if self._state is _State.STREAMING:
            return (self._stereo.pick(audio) if self._stereo else audio,)
        if self._state is _State.NEW:
            raise ProtocolError("audio came before open")
        return ()  # a pause may be there to keep card numbers from us

    def _check_envelope(self, fields: JsonObject) -> None:
        session, seq, acknowledged = fields.get("id"), fields.get("seq"), fields.get("serverseq", 0)
        if self._session is None and isinstance(session, str):
            self._session = session
        if fields.get("version") != "2":
            raise ProtocolError(f"version {quoted(fields.get('version'))} is not AudioHook '2'")
        if session is None or session != self._session:
            raise ProtocolError(f"id {quoted(session)} is not this session's")
        if type(seq) is not int or type(acknowledged) is not int:
            raise ProtocolError("seq and serverseq must be whole numbers", CloseCode.INVALID_DATA)
        # Once we have disconnected, perhaps over a bad number, `close` must still get its answer.
        if self._state is not _State.CLOSING:
            if seq != self._received + 1:
                raise ProtocolError(f"seq is {seq}, but {self._received + 1} was next")
            if acknowledged > self._sent:
                raise ProtocolError(f"serverseq is {acknowledged}, but we have sent {self._sent}")
        self._received = seq

    def _open(self, parameters: JsonObject) -> Sequence[Item]:
        if self._organization not in (None, parameters.get("organizationId")):
            raise ProtocolError("organizationId differs from the Audiohook-Organization-Id header")
        media = _best_media(parameters.get("media"))
        if parameters.get("conversationId") == _PROBE_ID:
            self._state = _State.PROBING
            return (self._reply("opened", media=[media] if media else [], startPaused=False),)
        if media is None:
            raise ProtocolError(
                "open offers no PCMU or L16 external channel", CloseCode.UNSUPPORTED_DATA
            )

        encoding, _ = parse_codec(media["format"])
        start = start_call(
            parameters.get("conversationId"),
            {**self._query, **_call_parameters(parameters)},
            encoding=encoding,
            rate=media.get("rate"),
        )
        self._call_id = start.call_id
        if len(media["channels"]) == 2:
            self._stereo = CallerChannel(
                media["channels"].index("external"), sample_width(encoding)
            )
        # `opened` goes first: it already has its number, which a refused call must not skip.
        return self._reply("opened", media=[media], startPaused=False), start

    def _reply(self, kind: str, **parameters: object) -> Reply:
        self._sent += 1
        fields = {
            "version": "2",
            "type": kind,
            "id": self._session,
            "seq": self._sent,
            "clientseq": self._received,
            "parameters": parameters,
        }
        return Reply(orjson.dumps(fields).decode())


def _call_parameters(opening: JsonObject) -> JsonObject:
    """Of the participant, only the id: the rest is phone numbers and a name."""
    own = {
        "participant_id": parameters_at(opening, "participant").get("id"),
        "language": opening.get("language"),
    }
    return (
        {name: value for name, value in own.items() if value}
        | parameters_at(opening, "customConfig")
        | parameters_at(opening, "inputVariables")
    )


def _best_media(offers: object) -> JsonObject | None:
    usable = [
        offer
        for offer in (offers if isinstance(offers, list) else ())
        if isinstance(offer, dict)
        and offer.get("format") in _FORMATS
        and offer.get("channels") in _CHANNELS
    ]
    return min(usable, key=lambda offer: _CHANNELS.index(offer["channels"]), default=None)


def _gap(parameters: JsonObject) -> Gap:
    discarded = parameters.get("discarded")
    if not (duration := _DURATION.fullmatch(str(discarded))):
        raise ProtocolError(
            f"discarded is {quoted(discarded)}, not like PT1.5S", CloseCode.INVALID_DATA
        )
    hours, minutes, seconds = map(float, duration.groups("0"))
    return Gap(min(3600 * hours + 60 * minutes + seconds, MAX_GAP_S))
