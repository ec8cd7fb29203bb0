import pytest

from angerline.service.adapters.base import ProtocolError
from angerline.service.adapters.messages import MAX_JSON_DEPTH, parse_object
from angerline.service.adapters.start import MAX_CALL_ID_CHARS, MAX_METADATA_CHARS, start_call
from tests.service.adapters.wire import CALL_ID


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("authToken", "x"),
        ("X-API-KEY", "x"),
        ("password", "x"),
        ("From", "anonymous"),
        ("aniName", "x"),
        ("caller_id_name", "x"),
        ("customer", "+15550100"),
        ("customer", 15550100),
        ("note", "ring (020) 7946-0018 back"),
        ("uri", "sip:5550100@example.com"),
        ("header", "Bearer abc"),
        ("callback", "https://user:pw@example.com/"),
        ("callback", "https://example.com/?token=abc"),
        ("sip", {"headers": "anything"}),
        ("+15550100", "vip"),
    ],
)
def test_credentials_and_phone_numbers_are_left_out(name, value):
    assert start_call("c", {name: value, "tenant": "acme"}).parameters == {"tenant": "acme"}


def test_ordinary_parameters_survive_as_text():
    sent = {"session": CALL_ID, "sid": "CA12345678ab", "topic": "company", "tries": 3, "vip": True}
    assert start_call("c", sent).parameters == sent | {"tries": "3", "vip": "true"}


def test_parameters_can_set_how_turns_are_cut():
    start = start_call("c", {"silence_ms": "800", "interim_ms": 1000})
    assert (start.options.silence_ms, start.options.interim_ms) == (800, 1000)
    assert start.parameters == {}


@pytest.mark.parametrize(
    ("call_id", "cause"),
    [
        (None, "no call id"),
        ("a\nb", "printable"),
        (["a"], "printable"),
        ("x" * (MAX_CALL_ID_CHARS + 1), f"over {MAX_CALL_ID_CHARS}"),
    ],
)
def test_a_bad_call_id_is_refused(call_id, cause):
    with pytest.raises(ProtocolError, match=cause):
        start_call(call_id, {})


def test_metadata_is_limited():
    start_call("c", {"a": "x" * (MAX_METADATA_CHARS - 1)})
    with pytest.raises(ProtocolError, match="metadata is over"):
        start_call("c", {"a": "x" * MAX_METADATA_CHARS})


def test_json_depth_is_limited():
    def nested(depth):
        return '{"a":' * depth + "1" + "}" * depth

    parse_object(nested(MAX_JSON_DEPTH))
    with pytest.raises(ProtocolError, match="nested more than"):
        parse_object(nested(MAX_JSON_DEPTH + 1))
    with pytest.raises(ProtocolError, match="JSON"):
        parse_object(nested(100_000))
