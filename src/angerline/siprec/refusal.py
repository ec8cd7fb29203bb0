"""Saying no to a request, to its sender and in the log."""

import logging
import time

log = logging.getLogger("angerline.siprec")

REASONS = {
    200: "OK",
    400: "Bad Request",
    405: "Method Not Allowed",
    415: "Unsupported Media Type",
    420: "Bad Extension",
    422: "Session Interval Too Small",
    481: "Call/Transaction Does Not Exist",
    482: "Loop Detected",
    488: "Not Acceptable Here",
    500: "Server Internal Error",
    503: "Service Unavailable",
    513: "Message Too Large",
}
_REPEAT_S = 10
_last_warned: dict[str, float] = {}


class Refusal(Exception):
    """The cause is logged, so it must not quote addresses or metadata, which hold phone numbers."""

    def __init__(self, status: int, cause: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(cause)
        self.status = status
        self.headers = {"Warning": f'399 angerline "{cause}"', **(headers or {})}


def warn_sparingly(message: str, peer: str) -> None:
    """For what may come with every packet. `message` is one of a fixed few."""
    now = time.monotonic()
    if now >= _last_warned.get(message, -_REPEAT_S) + _REPEAT_S:
        _last_warned[message] = now
        log.warning(message, extra={"peer": peer})
