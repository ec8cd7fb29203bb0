"""Who may stream audio, read events, review turns and erase calls."""

import base64
import hashlib
import hmac
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Literal
from urllib.parse import unquote

from pydantic import SecretStr

from angerline.errors import InputError
from angerline.service.access.signatures import check_genesys, check_twilio
from angerline.service.refusal import Refusal
from angerline.service.settings import HOW_TO_SET_A_KEY, Settings, is_loopback

Right = Literal["stream", "read", "review", "erase"]
Headers = Mapping[str, str]  # names in lower case

FLAGS: dict[Right, str] = {
    "stream": "--stream-keys",
    "read": "--read-keys",
    "review": "--review-keys",
    "erase": "--admin-keys",
}
KEY_HEADERS = ("x-api-key", "x-telnyx-streaming-auth-token")
# A page cannot set a WebSocket's headers, and a key in its URL would reach proxies' logs.
KEY_SUBPROTOCOL = "key."
PROXY_HEADERS = ("forwarded", "x-forwarded-", "x-real-ip", "via", "cf-connecting-ip")


class Access:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        reviewers = settings.review_keys + settings.admin_keys
        self._keys: dict[Right, list[bytes]] = {
            "stream": _digests(settings.api_keys + settings.stream_keys + settings.admin_keys),
            "read": _digests(settings.api_keys + settings.read_keys + reviewers),
            "review": _digests(reviewers),
            "erase": _digests(settings.admin_keys),
        }
        self._genesys_secret = _decode_genesys_secret(settings.genesys_client_secret)

    def check(self, right: Right, headers: Headers, path_key: str = "") -> None:
        if self._settings.local_only:
            _check_local(headers)
            return
        presented = [_digest(key) for key in (path_key, *_keys_in(headers)) if key]
        rights = {
            held
            for held, keys in self._keys.items()
            for key in keys
            for candidate in presented
            if hmac.compare_digest(key, candidate)
        }
        if not presented:
            raise Refusal(401, "this service needs a key: send `Authorization: Bearer KEY`")
        if not rights:
            raise Refusal(401, "that key is not one of this service's")
        if right not in rights:
            raise Refusal(403, f"that key lacks the right to {right}; use one of {FLAGS[right]}")

    def check_platform(self, platform: str, headers: Headers, target: str, path_key: str) -> None:
        """`target` is the request's path and query, as they were sent."""
        # Behind a proxy or a tunnel, only the configured address is the one that was signed.
        url = (self._settings.public_url or f"wss://{headers.get('host')}").rstrip("/") + target
        token = self._settings.twilio_auth_token
        if platform == "twilio" and token and "x-twilio-signature" in headers:
            check_twilio(headers["x-twilio-signature"], token.get_secret_value(), url)
            return
        self.check("stream", headers, path_key)
        if platform == "genesys" and self._genesys_secret:
            check_genesys(headers, self._genesys_secret, url, time.time())


def subprotocols(headers: Headers) -> list[str]:
    return headers.get("sec-websocket-protocol", "").replace(",", " ").split()


def _keys_in(headers: Headers) -> Iterator[str]:
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        yield credentials.strip()
    elif scheme.lower() == "basic":
        with suppress(ValueError):
            user, _, password = base64.b64decode(credentials).decode().partition(":")
            yield password or user
    for name in KEY_HEADERS:
        yield headers.get(name, "")
    for offer in subprotocols(headers):
        if offer.startswith(KEY_SUBPROTOCOL):
            yield unquote(offer.removeprefix(KEY_SUBPROTOCOL))


def _check_local(headers: Headers) -> None:
    """A loopback socket is not enough: tunnels and other sites' pages can reach one."""
    host = headers.get("host", "").lower()
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    foreign_origin = "origin" in headers and headers["origin"].lower().partition("://")[2] != host
    if any(header.startswith(PROXY_HEADERS) for header in headers):
        fault = "came through a proxy"
    elif not is_loopback(name):
        fault = "names another host"
    elif foreign_origin or headers.get("sec-fetch-site") == "cross-site":
        fault = "came from another site's page"
    else:
        return
    raise Refusal(
        403,
        f"this request {fault}, and with no key the service serves only its own machine: "
        + HOW_TO_SET_A_KEY,
    )


def _digest(key: str) -> bytes:
    """Digests have one length, so comparing them does not reveal a key's."""
    return hashlib.sha256(key.encode(errors="replace")).digest()


def _digests(keys: list[SecretStr]) -> list[bytes]:
    return [_digest(key.get_secret_value()) for key in keys]


def _decode_genesys_secret(secret: SecretStr | None) -> bytes | None:
    try:
        return base64.b64decode(secret.get_secret_value(), validate=True) if secret else None
    except ValueError:
        raise InputError("--genesys-client-secret must be base64, as it is in Genesys") from None
