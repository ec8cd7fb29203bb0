"""The signatures that Twilio and Genesys put on a WebSocket handshake."""

import base64
import hmac
import re
from collections.abc import Mapping
from urllib.parse import SplitResult, urlsplit

from angerline.service.refusal import Refusal

GENESYS_MUST_SIGN = {
    "@request-target",
    "@authority",
    "audiohook-organization-id",
    "audiohook-session-id",
    "audiohook-correlation-id",
    "x-api-key",
}
GENESYS_NONCE_LENGTH = 22
GENESYS_LIFETIME_S = 10
CLOCK_SKEW_S = 3

_SIGNATURE_INPUT = re.compile(r"(?P<label>[\w-]+)=(?P<value>\((?P<names>[^)]*)\);(?P<rest>.*))")


def _matches(signature: str, key: bytes, text: str, digest: str) -> bool:
    expected = base64.b64encode(hmac.digest(key, text.encode(errors="replace"), digest))
    return hmac.compare_digest(expected, signature.encode(errors="replace"))


def check_twilio(signature: str, auth_token: str, url: str) -> None:
    """`url` is the public one. Twilio may sign it with or without its port and a final slash."""
    parts = urlsplit(url)
    host = parts.netloc.removesuffix(f":{parts.port}")
    path = parts.path.rstrip("/")
    spellings = (
        parts._replace(scheme="wss", netloc=netloc, path=path + slash).geturl()
        for netloc in (host, f"{host}:{parts.port or 443}")
        for slash in ("", "/")
    )
    if not any(_matches(signature, auth_token.encode(), text, "sha1") for text in spellings):
        raise Refusal(401, "X-Twilio-Signature does not match the auth token and the public URL")


def check_genesys(headers: Mapping[str, str], secret: bytes, url: str, now: float) -> None:
    """`url` is the one that Genesys called, and `secret` is already decoded from base64."""
    described = _SIGNATURE_INPUT.fullmatch(headers.get("signature-input", "").strip())
    if not described:
        raise Refusal(401, "Signature-Input is missing or malformed; set the client secret")
    names = [name.strip('"') for name in described["names"].split()]
    pairs = (parameter.partition("=") for parameter in described["rest"].split(";"))
    parameters = {name.strip(): value.strip('"') for name, _, value in pairs}

    parts = urlsplit(url)
    target = f"{parts.path}?{parts.query}" if parts.query else parts.path
    values = {**headers, "@request-target": target, "@authority": parts.netloc}
    if not GENESYS_MUST_SIGN <= set(names) <= values.keys():
        raise Refusal(401, f"the signature must cover {', '.join(sorted(GENESYS_MUST_SIGN))}")
    if parameters.get("keyid") != headers["x-api-key"]:
        raise Refusal(401, "the signature's keyid is not the X-API-KEY")
    if len(parameters.get("nonce", "")) < GENESYS_NONCE_LENGTH:
        raise Refusal(401, f"the signature needs a nonce of {GENESYS_NONCE_LENGTH} characters")
    if not _is_fresh(parameters, now):
        raise Refusal(401, "the signature is too old or too new; check this machine's clock")

    signature = headers.get("signature", "").removeprefix(f"{described['label']}=").strip(": ")
    for authority in _authorities(parts):
        values["@authority"] = authority
        lines = [f'"{name}": {values[name].strip()}' for name in names]
        base = "\n".join([*lines, f'"@signature-params": {described["value"]}'])
        if _matches(signature, secret, base, "sha256"):
            return
    raise Refusal(401, "the signature does not match the client secret and the public URL")


def _authorities(url: SplitResult) -> set[str]:
    """A client may leave out the default port or spell it, and may put the host in lower case."""
    host = url.netloc.lower().removesuffix(":443")
    return {url.netloc, host, host if re.search(r":\d+$", host) else f"{host}:443"}


def _is_fresh(parameters: Mapping[str, str], now: float) -> bool:
    try:
        created = float(parameters["created"])
        expires = float(parameters.get("expires", "inf"))
    except (KeyError, ValueError):
        return False
    return created - CLOCK_SKEW_S <= now <= min(created + GENESYS_LIFETIME_S, expires)
