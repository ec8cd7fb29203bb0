from urllib.parse import quote

import pytest

from angerline.service.adapters.base import ProtocolError
from angerline.service.adapters.messages import MAX_JSON_DEPTH, parse_object
from angerline.service.adapters.privacy import publishable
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
        ("contact", 4155550100),
        ("contact", "415-555-0100"),
        ("contact", " 442079460018"),
        ("customer_phone", "5550100"),
        ("order", "4111 1111 1111 1111"),
        ("note", "paid with 378282246310005"),
        ("key", "x"),
        ("stripe_key", "sk_live_4eC39HqLyjWDarjtT1zdp7dc"),
        ("url", "https://example.com/?a=1%26api_key%3Dabc"),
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


@pytest.mark.parametrize(
    "pair",
    [
        *("order=12345678", "order=4155550100", "ticket=INC-1234567", "customer=15550100"),
        *("date=2026-03-15", "valid_from=15/03/2026", "at=2026-03-15T10:30:00+01:00"),
        *("keyword=billing", "prompt_key=menu1", "caller_tier=gold", "phone_type=mobile"),
        *("author=ann", "authenticated=true", "plan=basic plan", "sent=1767261600000"),
        *("order=4111111111111112", "participant_id=41111111-1111-1111-1111-111111111111"),
    ],
)
def test_what_a_dialogue_manager_joins_on_is_kept(pair):
    name, value = pair.split("=")
    assert start_call("c", {name: value}).parameters == {name: value}


def test_the_operator_has_the_last_word_except_on_our_own_keys():
    key = "our/own+key-0123456789"
    sent = {"From": "+15550100", "tier": "gold", "pin": "1", "+15550199": "vip", "a": "b"}
    sent |= {"url": f"wss://host/v1/plivo/{quote(key, safe='')}", "raw": key.replace("+", " ")}
    public, withheld = publishable(start_call("c", sent), ["from", "url"], ["Tier"], [key])
    assert public == {"From": "+15550100", "a": "b"}
    assert sorted(withheld) == ["(hidden)", "pin", "raw", "tier", "url"]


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


def test_parameters_that_are_too_long_or_unusable_are_withheld_and_cost_no_call():
    assert start_call("c", {"a": "x" * (MAX_METADATA_CHARS - 1)}).parameters
    start = start_call("c", {"a": "x" * MAX_METADATA_CHARS, "silence_ms": "soon", "b": "kept"})
    assert (start.parameters, start.options.silence_ms) == ({"b": "kept"}, 500)
    assert publishable(start, ["a"], [], []) == ({"b": "kept"}, ["a", "silence_ms"])


def test_json_depth_is_limited():
    def nested(depth):
        return '{"a":' * depth + "1" + "}" * depth

    parse_object(nested(MAX_JSON_DEPTH))
    with pytest.raises(ProtocolError, match="nested more than"):
        parse_object(nested(MAX_JSON_DEPTH + 1))
    with pytest.raises(ProtocolError, match="JSON"):
        parse_object(nested(100_000))
