"""The vectors are those of Twilio's RequestValidator and of Genesys's reference server."""

import base64

import pytest

from angerline.service.access.signatures import check_genesys, check_twilio
from angerline.service.refusal import Refusal

TWILIO_TOKEN = "12345678901234567890123456789012"
TWILIO_URL = "wss://ivr.example.com/twilio"
TWILIO_SIGNATURES = {
    "as given": "/NrNlzyMP20Zwq1H63Rrop6xNkE=",
    "with a slash": "WhAL72Ffpq1IxcTPwbmOA4S6CeE=",
    "with the port": "8h+QMR4n4U4m5urmdYt0LHHT6Hc=",
}

GENESYS_SECRET = base64.b64decode("TXlTdXBlclNlY3JldEtleVRlbGxOby0xITJAMyM0JDU=")
GENESYS_URL = "wss://audiohook.example.com/api/v1/voicebiometrics/ws"
GENESYS_KEY = "SGVsbG8sIEkgYW0gdGhlIEFQSSBrZXkh"
CREATED = 1641013200
GENESYS_HEADERS = {
    "audiohook-organization-id": "d7934305-0972-4844-938e-9060eef73d05",
    "audiohook-session-id": "30b0e395-84d3-4570-ac13-9a62d8f514c0",
    "audiohook-correlation-id": "e160e428-53e2-487c-977d-96989bf5c99d",
    "x-api-key": GENESYS_KEY,
    "signature": "sig1=:NZBwyBHRRyRoeLqy1IzOa9VYBuI8TgMFt2GRDkDuJh4=:",
    "signature-input": 'sig1=("@request-target" "@authority" "audiohook-organization-id" '
    '"audiohook-session-id" "audiohook-correlation-id" "x-api-key")'
    f';keyid="{GENESYS_KEY}";nonce="VGhpc0lzQVVuaXF1ZU5vbmNl";alg="hmac-sha256"'
    f";created={CREATED};expires=3282026430",
}


@pytest.mark.parametrize("url", [TWILIO_URL, "https://ivr.example.com:443/twilio/"])
@pytest.mark.parametrize("spelling", TWILIO_SIGNATURES)
def test_twilio_may_sign_any_spelling_of_the_url(url, spelling):
    check_twilio(TWILIO_SIGNATURES[spelling], TWILIO_TOKEN, url)


@pytest.mark.parametrize(
    ("signature", "token", "url"),
    [
        (TWILIO_SIGNATURES["as given"], TWILIO_TOKEN[::-1], TWILIO_URL),
        (TWILIO_SIGNATURES["as given"], TWILIO_TOKEN, "wss://other.example.com/twilio"),
        ("", TWILIO_TOKEN, TWILIO_URL),
        ("é", TWILIO_TOKEN, TWILIO_URL),
    ],
)
def test_a_wrong_twilio_signature_is_refused(signature, token, url):
    with pytest.raises(Refusal, match="X-Twilio-Signature"):
        check_twilio(signature, token, url)


@pytest.mark.parametrize(
    "host", ["audiohook.example.com", "audiohook.example.com:443", "AudioHook.example.com"]
)
def test_the_genesys_vector_passes_however_the_host_is_spelled(host):
    url = GENESYS_URL.replace("audiohook.example.com", host)
    check_genesys(GENESYS_HEADERS, GENESYS_SECRET, url, now=CREATED + 1)


def test_a_genesys_signature_for_another_port_is_refused():
    url = GENESYS_URL.replace(".com", ".com:8443")
    with pytest.raises(Refusal, match="does not match"):
        check_genesys(GENESYS_HEADERS, GENESYS_SECRET, url, now=CREATED + 1)


@pytest.mark.parametrize("age_s", [-4, 11])
def test_a_genesys_signature_is_good_only_briefly(age_s):
    with pytest.raises(Refusal, match="clock"):
        check_genesys(GENESYS_HEADERS, GENESYS_SECRET, GENESYS_URL, now=CREATED + age_s)


@pytest.mark.parametrize(
    ("header", "old", "new", "cause"),
    [
        ("audiohook-session-id", "30b0", "30b1", "does not match"),
        ("signature", "NZBw", "NZBx", "does not match"),
        ("signature-input", "sig1=(", "", "malformed"),
        ("signature-input", '"@authority" ', "", "must cover"),
        ("signature-input", '"@authority"', '"@authority" "absent"', "must cover"),
        ("signature-input", "VGhpc0lz", "", "nonce"),
        ("signature-input", f"created={CREATED}", "created=nan", "clock"),
        ("x-api-key", "SGVs", "SGVt", "keyid"),
    ],
)
def test_an_altered_genesys_handshake_is_refused(header, old, new, cause):
    headers = GENESYS_HEADERS | {header: GENESYS_HEADERS[header].replace(old, new)}
    with pytest.raises(Refusal, match=cause):
        check_genesys(headers, GENESYS_SECRET, GENESYS_URL, now=CREATED)
