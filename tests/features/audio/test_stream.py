import numpy as np
import pytest
from scipy import signal

from angerline.features.audio.codecs import decode, encode
from angerline.features.audio.stream import StreamDecoder
from tests.features.signals import noise

RATES = [11025, 16000, 24000, 44100, 48000]


def streamed(data, packet_bytes, encoding="s16le", rate=8000):
    """What each packet gives, and last what was held back."""
    decoder, buffer, parts = StreamDecoder(encoding, rate), bytearray(), []
    for start in range(0, len(data), packet_bytes):
        buffer += data[start : start + packet_bytes]
        parts.append(decoder.take(buffer))
    return [*parts, decoder.flush()]


def sine(hz, rate, seconds=1):
    return 0.5 * np.sin(2 * np.pi * hz * np.arange(rate * seconds) / rate)


@pytest.mark.parametrize("encoding", ["mulaw", "alaw", "s16le", "s16be"])
@pytest.mark.parametrize("packet_bytes", [1, 159, 160, 1024])
def test_packets_may_end_anywhere_even_within_a_sample(encoding, packet_bytes):
    data = encode(noise(0.2), encoding)
    samples = np.concatenate(streamed(data, packet_bytes, encoding))
    np.testing.assert_array_equal(samples, decode(data, encoding))


@pytest.mark.parametrize("rate", RATES)
def test_resampling_keeps_the_band_and_the_clock_and_drops_what_would_alias(rate):
    data = encode(sine(3000, rate) + sine(5000, rate) * signal.windows.hann(rate) / 2, "s16le")
    samples = np.concatenate(streamed(data, 159, rate=rate))
    assert len(samples) == 8000
    np.testing.assert_allclose(samples[200:-200], sine(3000, 8000)[200:-200], atol=1e-3)
    np.testing.assert_array_equal(samples, np.concatenate(streamed(data, len(data), rate=rate)))


@pytest.mark.parametrize("rate", RATES)
def test_a_resampled_stream_lags_by_at_most_160_ms(rate):
    packet = rate // 100
    parts = streamed(bytes(2 * packet * 400), 2 * packet, rate=rate)[:-1]
    sent_s = np.arange(1, len(parts) + 1) * packet / rate
    assert max(sent_s - np.cumsum([len(part) for part in parts]) / 8000) <= 0.16
