"""The few telephony formats that FFmpeg garbles or refuses, read by libsndfile."""

import re
from collections.abc import Callable, Iterator
from typing import BinaryIO

from angerline.errors import InputError
from angerline.features.audio.decoding import Piece, check_rate

# A big-endian WAV; a WAV of NMS or G.721 ADPCM; and an AU of G.721 or G.723 ADPCM.
_HEADER = re.compile(rb"RIFX|RIFF.{4}WAVEfmt .{4}[\x38\x40]\0|\.snd.{8}\0{3}[\x17\x19\x1a]", re.S)
_BLOCK_FRAMES = 16384


class OlderCodec:
    def __init__(self, file: BinaryIO, channels: int, is_float: bool) -> None:
        self._file, self.tracks, self.may_pass_full_scale = file, (channels,), is_float

    @classmethod
    def open(cls, file: BinaryIO) -> "OlderCodec | None":
        file.seek(0)
        if not _HEADER.match(file.read(22)):
            return None
        import soundfile  # seldom needed

        file.seek(0)
        try:
            info = soundfile.info(file)
        except soundfile.LibsndfileError:  # such as AMR, which some write under NMS's number
            return None
        check_rate(info.samplerate)
        return cls(file, info.channels, info.subtype in ("FLOAT", "DOUBLE"))

    def pieces(self, track: int, start_s: float, warn: Callable[[str], None]) -> Iterator[Piece]:
        """From the very start, since these codecs cannot seek."""
        import soundfile

        self._file.seek(0)
        position = 0
        try:
            with soundfile.SoundFile(self._file) as sound:
                while len(block := sound.read(_BLOCK_FRAMES, "float32", always_2d=True)):
                    yield position / sound.samplerate, sound.samplerate, block
                    position += len(block)
        except soundfile.LibsndfileError as error:
            raise InputError(f"is damaged: {error.error_string}") from None
