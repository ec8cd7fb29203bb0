import base64
import hmac
import time
from urllib.parse import quote

import pytest
from websockets import InvalidStatus

from load_tests.servers import running_server
from tests.end_to_end import wire
from tests.end_to_end.wire import KEY

STREAM_KEY = "a/key+that/only/streams=="
READ_KEY = "a/key+that/only/reads=="
TWILIO_TOKEN = "a-twilio-auth-token"
GENESYS_SECRET = b"a genesys client secret"
UPGRADE = {"Connection": "Upgrade", "Upgrade": "websocket"}


@pytest.fixture(scope="module")
def keyed():
    with running_server(
        api_keys=KEY,
        stream_keys=STREAM_KEY,
        read_keys=READ_KEY,
        public_url="wss://ivr.example.com/anger",
        twilio_auth_token=TWILIO_TOKEN,
        genesys_client_secret=base64.b64encode(GENESYS_SECRET).decode(),
        log_level="debug",
    ) as server:
        yield server
        for secret in (KEY, STREAM_KEY, quote(STREAM_KEY, safe=""), READ_KEY, TWILIO_TOKEN):
            assert secret not in server.log()


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def sign(secret, text, digest):
    return base64.b64encode(hmac.digest(secret, text.encode(), digest)).decode()


async def handshake(server, path, headers=None):
    try:
        async with wire.socket(server, path, additional_headers=headers):
            return 101
    except InvalidStatus as refusal:
        return refusal.response.status_code


@pytest.mark.parametrize(
    ("key", "stream", "read"),
    [
        (KEY, None, None),
        (STREAM_KEY, None, 403),
        (READ_KEY, 403, None),
        (KEY[:-1], 401, 401),
        (None, 401, 401),
    ],
)
async def test_streaming_and_reading_are_separate_rights(keyed, key, stream, read):
    headers = bearer(key) if key else {}
    assert await handshake(keyed, f"/v1/calls/{wire.new_id()}/audio", headers) == (stream or 101)
    assert await handshake(keyed, "/v1/telnyx", headers) == (stream or 101)
    assert await handshake(keyed, "/v1/events", headers) == (read or 101)
    async with wire.http(keyed, headers=headers) as http:
        upload = await http.post("/v1/score?encoding=mulaw", content=wire.open_turn())
        assert upload.status_code == (stream or 200)
        assert (await http.get("/v1/calls")).status_code == (read or 200)
        assert (await http.get("/v1/calls/unknown")).status_code == (read or 404)
        async with http.stream("GET", "/v1/events") as events:
            assert events.status_code == (read or 200)
        for path in ("/health", "/ready", "/metrics"):
            assert (await http.get(path)).status_code == 200


@pytest.mark.parametrize(("key", "status"), [(STREAM_KEY, 101), ("another-key", 401)])
async def test_each_platform_presents_a_key_in_its_own_way(keyed, key, status):
    basic = base64.b64encode(f"anyone:{key}".encode()).decode()
    for path, headers in [
        ("/v1/signalwire", bearer(key)),
        ("/v1/exotel", {"Authorization": f"Basic {basic}"}),
        ("/v1/telnyx", {"X-Telnyx-Streaming-Auth-Token": key}),
        ("/v1/freeswitch", {"X-API-KEY": key}),
        (f"/v1/plivo/{quote(key, safe='')}", {}),
        (f"/v1/twilio/{quote(key, safe='')}/", {}),
    ]:
        assert await handshake(keyed, path, headers) == status, path


async def test_a_page_presents_its_key_as_a_subprotocol_that_is_not_echoed(keyed):
    offers = [f"key.{quote(READ_KEY, safe='')}", "angerline"]
    async with wire.socket(keyed, "/v1/events", subprotocols=offers) as subscriber:
        assert subscriber.subprotocol == "angerline"


async def test_twilio_is_admitted_by_its_signature_of_the_public_url(keyed):
    def signed(url):
        return {"X-Twilio-Signature": sign(TWILIO_TOKEN.encode(), url, "sha1")}

    good = signed("wss://ivr.example.com/anger/v1/twilio")
    assert await handshake(keyed, "/v1/twilio", good) == 101
    assert await handshake(keyed, "/v1/twilio", signed(f"{keyed.ws_url}/v1/twilio")) == 401
    assert await handshake(keyed, "/v1/twilio") == 401
    assert await handshake(keyed, "/v1/events", good) == 401


async def test_genesys_needs_its_key_and_its_signature(keyed):
    headers = {f"audiohook-{name}-id": name for name in ("organization", "session", "correlation")}
    headers["x-api-key"] = KEY
    covered = {"@request-target": "/anger/v1/genesys", "@authority": "ivr.example.com"} | headers
    names = " ".join(f'"{name}"' for name in covered)
    described = f'({names});keyid="{KEY}";nonce="{"n" * 22}";created={int(time.time())}'
    covered["@signature-params"] = described
    base = "\n".join(f'"{name}": {value}' for name, value in covered.items())
    signature = {
        "signature-input": f"sig1={described}",
        "signature": f"sig1=:{sign(GENESYS_SECRET, base, 'sha256')}:",
    }
    assert await handshake(keyed, "/v1/genesys", headers | signature) == 101
    assert await handshake(keyed, "/v1/genesys", headers) == 401


@pytest.mark.parametrize(
    ("headers", "cause"),
    [
        ({"X-Forwarded-For": "127.0.0.1"}, "proxy"),
        ({"Forwarded": "for=127.0.0.1"}, "proxy"),
        ({"Host": "localhost.example.com"}, "another host"),
        ({"Origin": "https://example.com"}, "another site"),
        ({"Origin": "null"}, "another site"),
        ({"Sec-Fetch-Site": "cross-site"}, "another site"),
    ],
)
async def test_with_no_key_only_this_machine_is_served(server, headers, cause):
    async with wire.http(server, headers=headers) as http:
        responses = [await http.get("/v1/calls"), await http.post("/v1/score")]
        for path in ("/v1/events", "/v1/twilio", "/v1/calls/a/audio"):
            responses.append(await http.get(path, headers=UPGRADE))
        for response in responses:
            assert response.status_code == 403
            assert cause in response.json()["message"]
            assert "ANGERLINE_API_KEYS" in response.json()["message"]


async def test_with_no_key_our_own_page_is_served(server):
    assert await handshake(server, "/v1/events", {"Origin": server.url}) == 101
    async with wire.http(server) as http:
        for host in ("localhost:8000", "[::1]:8000"):
            assert (await http.get("/v1/calls", headers={"Host": host})).status_code == 200
