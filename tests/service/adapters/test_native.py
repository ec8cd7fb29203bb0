import pytest

from angerline.service.adapters.base import EndTurn, ProtocolError, Start, Stop
from angerline.stream_options import StreamOptions
from tests.service.adapters.wire import adapter_for, feed


def test_the_query_holds_options_and_parameters():
    adapter = adapter_for("native", "c", encoding="s16le", rate="16000", tenant="acme")
    options = StreamOptions(encoding="s16le", rate=16000)
    assert list(adapter.open()) == [Start("c", options, {"tenant": "acme"})]


def test_a_rate_under_another_common_name_is_not_ignored():
    (start,) = adapter_for("native", "c", sample_rate="16000").open()
    assert start.options.rate == 16000


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"encoding": "opus"}, "encoding 'opus'"),
        ({"rate": "4000"}, "rate '4000'"),
        ({"channels": "2"}, "mono"),
        ({"silence_ms": "soon"}, "silence_ms 'soon'"),
    ],
)
def test_a_bad_option_is_named(query, cause):
    with pytest.raises(ProtocolError, match=cause):
        adapter_for("native", "c", **query).open()


def test_messages():
    items = feed(adapter_for("native", "c"), b"\1", {"type": "end_turn"}, {"type": "end_call"})
    assert items == [b"\1", EndTurn(), Stop()]


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("hello", "not valid JSON"),
        ("[]", "not a JSON object"),
        ({"type": "stop"}, "unknown type 'stop'"),
        (b"RIFF\0\0\0\0WAVEfmt ", "WAV header"),
    ],
)
def test_a_bad_message_is_named(message, cause):
    with pytest.raises(ProtocolError, match=cause):
        feed(adapter_for("native", "c"), message)
