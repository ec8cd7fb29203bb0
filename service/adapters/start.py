"""Turns what a platform says about a call into a `Start` that is safe to publish."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from angerline.service.adapters.base import CloseCode, ProtocolError, Start
from angerline.service.adapters.messages import first_of, quoted
from angerline.stream_options import StreamOptions

MAX_CALL_ID_CHARS = 128
MAX_METADATA_CHARS = 8192

RATE_NAMES = ("rate", "sampleRate", "sample_rate", "sample-rate")
# Any platform may set these in its URL or its custom parameters.
_TURN_OPTIONS = ("silence_ms", "interim_ms", "escalate_at")
_NOT_CUSTOM = {*StreamOptions.model_fields, *RATE_NAMES, "channels"}

_PRIVATE_NAME = re.compile(
    r"token|secret|passw|passc|pwd|auth|key|signature|credential|jwt|bearer|cookie|phone|msisdn"
    r"|caller|callee|called|(?<![a-z])(from|to|ani|dnis|cli|pin|pass|sig|tel|mobile)(?![a-z])"
)
_CREDENTIAL = re.compile(r"^(bearer|basic) |^eyj|://[^/@\s]{1,256}@|(token|key|secret|password)=")
_PHONE_NUMBER = re.compile(r"(?<![a-z\d])(\d[ ()./-]{0,2}){6,18}\d(?![a-z\d])")
_UUID = re.compile(r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}")
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")


def start_call(call_id: object, parameters: Mapping[str, Any], **options: object) -> Start:
    """Check a call's id, custom parameters and `StreamOptions`, all as the peer sent them."""
    if sum(len(name) + len(str(value)) for name, value in parameters.items()) > MAX_METADATA_CHARS:
        raise ProtocolError(
            f"the call's metadata is over {MAX_METADATA_CHARS} characters", CloseCode.TOO_BIG
        )
    turn_options = {name: parameters[name] for name in _TURN_OPTIONS if name in parameters}
    return Start(_checked_id(call_id), _options(turn_options | options), _public(parameters))


def rate_in(fields: Mapping[str, Any], default: object = 8000) -> object:
    return first_of(fields, *RATE_NAMES, default=default)


def require_mono(channels: object) -> None:
    if channels not in (None, 1, "1"):
        raise ProtocolError(
            f"the stream has {quoted(channels)} channels; send the caller alone, in mono",
            CloseCode.UNSUPPORTED_DATA,
        )


def _checked_id(call_id: object) -> str:
    if call_id in (None, ""):
        raise ProtocolError("the stream names no call id")
    if not isinstance(call_id, str) or not call_id.isprintable():
        raise ProtocolError(f"the call id must be printable text, not {quoted(call_id)}")
    if len(call_id) > MAX_CALL_ID_CHARS:
        raise ProtocolError(f"the call id is over {MAX_CALL_ID_CHARS} characters")
    return call_id


def _options(fields: Mapping[str, object]) -> StreamOptions:
    try:
        return StreamOptions.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        name = problem["loc"][0]
        raise ProtocolError(
            f"unsupported {name} {quoted(problem['input'])}: {problem['msg']}",
            CloseCode.UNSUPPORTED_DATA if name in ("encoding", "rate") else CloseCode.POLICY,
        ) from None


def _public(parameters: Mapping[str, Any]) -> dict[str, str]:
    """Nested values are left out too: they are where platforms put SIP headers."""
    texts = {
        name: str(value).lower() if isinstance(value, bool) else str(value)
        for name, value in parameters.items()
        if isinstance(value, str | int | float) and name not in _NOT_CUSTOM
    }
    return {name: text for name, text in texts.items() if not _is_private(name, text)}


def _is_private(name: str, text: str) -> bool:
    words = _WORD_START.sub("_", name).lower()
    text = text.lower()
    return bool(
        _PRIVATE_NAME.search(words)
        or _CREDENTIAL.search(text)
        or _PHONE_NUMBER.search(_UUID.sub("", f"{words}={text}"))
    )
