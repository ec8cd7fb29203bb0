"""Turns what a platform says about a call into a `Start` that is safe to publish."""

import logging
from collections.abc import Mapping
from itertools import islice
from typing import Any

from pydantic import ValidationError

from angerline.service.adapters.base import CloseCode, ProtocolError, Start
from angerline.service.adapters.messages import first_of, quoted
from angerline.service.adapters.privacy import looks_private
from angerline.stream_options import StreamOptions

logger = logging.getLogger(__name__)

MAX_CALL_ID_CHARS = 128
MAX_METADATA_CHARS = 8192
MAX_PARAMETERS = 256

RATE_NAMES = ("rate", "sampleRate", "sample_rate", "sample-rate")
# Any platform may set these in its URL or its custom parameters.
TURN_OPTIONS = ("silence_ms", "interim_ms", "escalate_at")
_NOT_CUSTOM = {*StreamOptions.model_fields, *RATE_NAMES, "channels"}


def start_call(call_id: object, parameters: Mapping[str, Any], **options: object) -> Start:
    """Check a call's id, custom parameters and `StreamOptions`, all as the peer sent them.

    A bad id or option refuses the call. A bad parameter is only withheld.
    """
    checked_id = _checked_id(call_id)
    public, withheld = _sorted_out(parameters)
    for name in TURN_OPTIONS:
        if name in parameters and name not in options:
            try:
                options[name] = getattr(_options({name: parameters[name]}), name)
            except ProtocolError as error:
                withheld[name] = None
                logger.warning("option ignored", extra={"call_id": call_id, "cause": str(error)})
    return Start(checked_id, _options(options), public, withheld)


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


def _sorted_out(parameters: Mapping[str, Any]) -> tuple[dict[str, str], dict[str, str | None]]:
    """Nested values are left out too: they are where platforms put SIP headers."""
    public: dict[str, str] = {}
    withheld: dict[str, str | None] = {}
    room = MAX_METADATA_CHARS
    for name, value in islice(parameters.items(), MAX_PARAMETERS):
        if name in _NOT_CUSTOM or value is None:
            continue
        text = str(value).lower() if isinstance(value, bool) else str(value)
        if not isinstance(value, str | int | float) or len(name) + len(text) > room:
            withheld[name] = None
        else:
            room -= len(name) + len(text)
            (withheld if looks_private(name, text) else public)[name] = text
    if len(parameters) > MAX_PARAMETERS:
        withheld["(the rest)"] = None
    return public, withheld
