"""What adapters need to know about the audio itself."""

import logging

import numpy as np

from angerline.features.audio.codecs import Encoding, decode
from angerline.service.adapters.base import CloseCode, ProtocolError
from angerline.service.adapters.messages import quoted

# L16 is little-endian on every platform that says, whatever its RFC prescribes.
_CODECS: dict[str, Encoding] = {
    **dict.fromkeys(("mulaw", "ulaw", "pcmu"), "mulaw"),
    **dict.fromkeys(("alaw", "pcma"), "alaw"),
    **dict.fromkeys(("l16", "pcm", "raw", "slin", "raw/slin", "s16le"), "s16le"),
    "s16be": "s16be",
}

log = logging.getLogger(__name__)


def parse_codec(codec: object) -> tuple[Encoding, str | None]:
    """The encoding, and the rate if there is one, in a name such as `audio/x-l16;rate=16000`."""
    name, _, rate = str(codec).lower().replace(" ", "").partition(";rate=")
    encoding = _CODECS.get(name.removeprefix("audio/").removeprefix("x-"))
    if encoding is None:
        raise ProtocolError(
            f"unsupported encoding {quoted(codec)}; send mu-law, A-law or 16-bit PCM",
            CloseCode.UNSUPPORTED_DATA,
        )
    return encoding, rate or None


def headerless(audio: bytes) -> bytes:
    """Refuse a WAV header: it may describe another encoding than the stream declared."""
    if audio[:4] == b"RIFF" and audio[8:12] == b"WAVE":
        raise ProtocolError(
            "the audio starts with a WAV header; send bare samples", CloseCode.UNSUPPORTED_DATA
        )
    return audio


class CallerChannel:
    """Picks the caller out of two interleaved channels, wherever the packets are cut."""

    def __init__(self, channel: int, sample_bytes: int) -> None:
        self._channel = channel
        self._sample_bytes = sample_bytes
        self._leftover = b""

    def pick(self, audio: bytes) -> bytes:
        audio = self._leftover + audio
        frames, extra = divmod(len(audio), 2 * self._sample_bytes)
        self._leftover = audio[len(audio) - extra :]
        samples = np.frombuffer(audio, f"u{self._sample_bytes}", 2 * frames)
        return samples[self._channel :: 2].tobytes()


class ByteOrderCheck:
    """Warns when the first seconds of 16-bit audio are noise that a byte swap would cure."""

    _BYTES = 64_000
    _NOISE_LEVEL = 0.15

    def __init__(self, call_id: str, encoding: Encoding) -> None:
        self._call_id = call_id
        self._declared = encoding
        self._swapped: Encoding = "s16be" if encoding == "s16le" else "s16le"
        self._audio = bytearray()

    def finished_with(self, audio: bytes) -> bool:
        self._audio += audio
        if len(self._audio) < self._BYTES:
            return False
        declared, swapped = (
            np.abs(decode(self._audio[: self._BYTES], encoding)).mean()
            for encoding in (self._declared, self._swapped)
        )
        if declared > self._NOISE_LEVEL and swapped < declared / 2:
            log.warning(
                "call %r sounds byte-swapped; ask for PCMU, or set the parameter encoding=%s",
                self._call_id,
                self._swapped,
            )
        return True
