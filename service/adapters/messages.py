"""Reading the values in a peer's messages, with errors that name what was wrong."""

import logging
from collections.abc import Mapping
from typing import Any

import orjson

from angerline.service.adapters.base import CloseCode, ProtocolError

MAX_JSON_DEPTH = 16
MAX_GAP_S = 3600.0  # one wild timestamp must not use up a call's allowed length

JsonObject = dict[str, Any]

log = logging.getLogger(__name__)


def parse_object(text: str | bytes) -> JsonObject:
    """Parse a control message."""
    try:
        message = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise ProtocolError(
            f"the message is not valid JSON: {error.msg}", CloseCode.INVALID_DATA
        ) from None
    if not isinstance(message, dict):
        raise ProtocolError("the message is not a JSON object", CloseCode.INVALID_DATA)
    if _deeper_than(MAX_JSON_DEPTH, message):
        raise ProtocolError(
            f"the JSON is nested more than {MAX_JSON_DEPTH} deep", CloseCode.TOO_BIG
        )
    return message


def _deeper_than(depth: int, message: JsonObject) -> bool:
    level: list[Any] = [message]
    for _ in range(depth):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
    return bool(level)


def object_at(message: Mapping[str, Any], name: str) -> JsonObject:
    """The object under `name`, which is empty if the peer left it out."""
    value = message.get(name) or {}
    if not isinstance(value, dict):
        raise ProtocolError(f"{name} must be a JSON object", CloseCode.INVALID_DATA)
    return value


def parameters_at(message: Mapping[str, Any], name: str) -> JsonObject:
    """Custom parameters are optional, so ones that cannot be read do not cost the call."""
    value = message.get(name) or {}
    if isinstance(value, dict):
        return value
    log.warning("%s is not a JSON object, and was left out", name)  # its value may hold secrets
    return {}


def first_of(fields: Mapping[str, Any], *names: str, default: object = None) -> Any:
    """The value of a field that has several spellings."""
    return next((fields[name] for name in names if fields.get(name) not in (None, "")), default)


def quoted(value: object) -> str:
    """A peer's value, made short and printable enough for an error or a log line."""
    text = repr(value)
    return text if len(text) <= 40 else text[:37] + "..."


class PeerErrors:
    """Logs the first error that a platform reports on a stream, so that none can flood the log."""

    def __init__(self) -> None:
        self._logged = False

    def report(self, call_id: str | None, error: object) -> None:
        if not self._logged:
            self._logged = True
            log.warning("the platform reported error %s on call %r", quoted(error), call_id)
