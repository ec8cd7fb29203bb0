from uuid import UUID

import pytest

from angerline.service.adapters.base import ProtocolError, Start, Stop
from angerline.stream_options import StreamOptions
from tests.service.adapters.wire import CALL_ID, adapter_for, audio_in, feed

HELLO = b"\x01\x00\x10" + UUID(CALL_ID).bytes


@pytest.mark.parametrize("read_bytes", [1, 2, 7, 1000])
def test_reads_need_not_match_records(read_bytes):
    audio, digit, unknown, hangup = (
        b"\x12\x01\x40" + b"ab" * 160,
        b"\3\0\x015",
        b"\x7f\0\1x",
        bytes(3),
    )
    stream = HELLO + audio + digit + unknown + audio + hangup + audio
    reads = (stream[n : n + read_bytes] for n in range(0, len(stream), read_bytes))
    start = Start(CALL_ID, StreamOptions(encoding="s16le", rate=16000))
    assert feed(adapter_for("audiosocket"), *reads) == [start, b"ab" * 160, b"ab" * 160, Stop()]


@pytest.mark.parametrize(
    ("stream", "cause"),
    [
        (b"GET / HTTP/1.1", "must start with a 16-byte UUID"),
        (HELLO + HELLO, "came twice"),
        (HELLO + b"\x18\0\2ab", "rate 192000"),
    ],
)
def test_refusals_name_their_cause(stream, cause):
    with pytest.raises(ProtocolError, match=cause):
        feed(adapter_for("audiosocket"), stream)


def test_audio_before_a_bad_record_is_not_lost():
    adapter = adapter_for("audiosocket")
    with pytest.raises(ProtocolError, match="rate changed"):
        feed(adapter, HELLO + b"\x10\0\2ab" + b"\x12\0\2cd")
    assert audio_in(adapter.flush()) == b"ab"
