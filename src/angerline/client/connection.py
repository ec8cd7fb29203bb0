"""Opening sockets to the service, and turning its refusals into one exception."""

import ssl
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from urllib.parse import urlencode, urlsplit

import orjson
from pydantic import ValidationError
from websockets import ConnectionClosed, InvalidHandshake, InvalidStatus, InvalidURI, Subprotocol
from websockets.asyncio.client import ClientConnection, connect

from angerline.errors import InputError
from angerline.events import ALREADY_STREAMING, EVENT, Event, EventsMissed

DEFAULT_URL = "http://127.0.0.1:8000"

_SOCKET_SCHEMES = {"http": "ws", "https": "wss", "ws": "ws", "wss": "wss"}
_OUR_FAULT_CLOSE_CODES = (1002, 1003, 1007, 1008, 1009)


class ServiceError(InputError):
    """The service refused us, or cannot be reached. If `retryable`, a later try may work."""

    def __init__(self, cause: str, retryable: bool = False, status: int | None = None) -> None:
        super().__init__(cause)
        self.retryable = retryable
        self.status = status  # of HTTP, if a request was refused


def socket_url(service_url: str, path: str, query: Mapping[str, object]) -> str:
    scheme, _, address = service_url.partition("://")
    if scheme not in _SOCKET_SCHEMES:
        raise InputError(f"the service's URL must look like {DEFAULT_URL}")
    given = {name: value for name, value in query.items() if value is not None}
    pairs = urlencode(given, doseq=True)
    return f"{_SOCKET_SCHEMES[scheme]}://{address.rstrip('/')}{path}{'?' * bool(pairs)}{pairs}"


def http_url(service_url: str, path: str, query: Mapping[str, object]) -> str:
    return socket_url(service_url, path, query).replace("ws", "http", 1)


def bearer(key: str | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"} if key else {}


async def open_socket(
    url: str,
    headers: Mapping[str, str],
    subprotocol: str | None = None,
    *,
    audio: bool = False,
    patience_s: float | None = None,
) -> ClientConnection:
    """Errors name the host but not the URL, whose path may hold a key."""
    try:
        return await connect(
            url,
            additional_headers=headers,
            subprotocols=[Subprotocol(subprotocol)] if subprotocol else None,
            compression=None,
            proxy=None if _is_local(url) else True,
            # A sender may be far ahead of the service and not yet reading: its pings and its
            # close then wait behind the audio, and its events must not block the socket.
            ping_interval=min(patience_s or 20, 20),
            ping_timeout=patience_s if audio else 20,
            close_timeout=60 if audio and not patience_s else 2,
            max_queue=None if audio else 16,
        )
    except InvalidStatus as error:
        raise _refusal(error.response.status_code, bytes(error.response.body)) from None
    except (OSError, EOFError, InvalidHandshake) as error:
        raise _unreachable(url, error) from None
    except (InvalidURI, ValueError):
        raise InputError(f"the service's URL must look like {DEFAULT_URL}") from None


async def request(method: str, url: str, headers: Mapping[str, str], body: object = None) -> bytes:
    import httpx  # here, since most programs only stream or subscribe

    try:
        # Loading the certificate authorities takes far longer than a request does.
        verify = _tls_context() if url.startswith("https") else False
        async with httpx.AsyncClient(verify=verify, trust_env=not _is_local(url)) as web:
            response = await web.request(method, url, headers=headers, json=body, timeout=20)
    except httpx.TransportError as error:
        raise _unreachable(url, error) from None
    if not response.is_success:
        raise _refusal(response.status_code, response.content)
    return response.content


_tls_context = cache(ssl.create_default_context)


def _is_local(url: str) -> bool:
    return urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")


def _refusal(status: int, body: bytes) -> ServiceError:
    cause = f"HTTP {status}"
    with suppress(ValueError, TypeError, KeyError):
        cause = orjson.loads(body)["message"]
    return ServiceError(f"the service refused: {cause}", status >= 500, status)


def _unreachable(url: str, error: Exception) -> ServiceError:
    host = urlsplit(url).netloc.rpartition("@")[2]
    cause = f"cannot reach the service at {host} ({str(error) or 'timed out'}); is it running?"
    return ServiceError(cause, retryable=True)


def error_from(closed: ConnectionClosed, cause: str | None = None) -> ServiceError:
    """`cause` is that of an `error` message, which may say more than a close frame can hold."""
    frame = closed.rcvd
    # An id is in use until the service notices that its last stream has dropped.
    retryable = (
        frame is None
        or frame.code not in _OUR_FAULT_CLOSE_CODES
        or frame.reason == ALREADY_STREAMING
    )
    return ServiceError(
        cause or (frame and frame.reason) or "the connection to the service was lost", retryable
    )


class EventReader:
    """Reads one socket's events until it closes, which raises `ServiceError`."""

    def __init__(self, socket: ClientConnection) -> None:
        self.socket = socket
        self._cause: str | None = None

    async def next(self) -> Event | EventsMissed:
        while True:
            try:
                fields = orjson.loads(await self.socket.recv())
            except ConnectionClosed as closed:
                raise error_from(closed, self._cause) from None
            if fields["type"] == "events.missed":
                return EventsMissed.model_validate(fields)
            if fields["type"] == "error":
                self._cause = fields["message"]
                continue
            try:
                return EVENT.validate_python(fields)
            except ValidationError as error:
                # A newer service may have more types of event.
                if error.errors()[0]["type"] != "union_tag_invalid":
                    raise
