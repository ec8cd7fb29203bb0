"""A file's bytes to samples at their own rate, through FFmpeg."""

import io
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, cast

import av
import numpy as np
from av.audio.codeccontext import AudioCodecContext
from av.audio.frame import AudioFrame
from av.audio.stream import AudioStream
from av.container import InputContainer
from numpy.typing import NDArray

from angerline.errors import InputError
from angerline.features.audio.codecs import SAMPLE_RATE
from angerline.features.audio.headerless import CODECS, SLOW_VOX_RATE

MAX_RATE = 384_000
MAX_CHANNELS = 8

# FFmpeg knows these by their first bytes, and these by a run of frames, which noise can mimic.
_MARKED = "wav,w64,aiff,au,caf,flac,ogg,mov,matroska,amr,nistsphere,asf,avi,flv,wv,dss,voc"
_UNMARKED = "mp3,aac,ac3,mpegts"
_UNSURE_SCORE = 24  # of 100: FFmpeg's own mark of a guess
_OPTIONS = {
    # With the list of formats, which has no playlist, this keeps a file from opening another.
    "protocol_whitelist": "none",
    # What it may decode to learn a file's layout: never a picture, whose size has no bound.
    "codec_whitelist": "aac,aac_latm,ac3,eac3,alac,flac,mp2,mp3float,opus,vorbis,amrnb,amrwb",
}
_PACKET_SAMPLES = 16384
_RUN_UP_S = 0.5  # for a decoder's state to settle after a seek
_EVEN_PACKETS = ("opus", "gsm", "adpcm", "g72", "amr")  # so those before a start need no decoding
_GAP_S = 0.1  # less is the rounding of timestamps
_LONGEST_GAP_S = 3600  # more is a damaged timestamp
_THIN_MP3 = 20_000  # bits a second; if no frame has this many, anger starts to be missed
_LONGEST_TAG = 16384  # bytes that may follow a WAV and not be audio

# Where it starts, in seconds; its rate; and frames by channels, in the codec's own type.
Piece = tuple[float, int, NDArray[Any]]


class Headerless:
    """Mono audio that is nothing but its codec's blocks."""

    tracks = (1,)
    may_pass_full_scale = False

    def __init__(self, file: BinaryIO, encoding: str, rate: int) -> None:
        if (encoding, rate) != ("vox", SLOW_VOX_RATE):
            check_rate(rate)
        self._file, self._codec, self._rate = file, CODECS[encoding], rate

    def pieces(self, track: int, start_s: float, warn: Callable[[str], None]) -> Iterator[Piece]:
        codec, rate = self._codec, self._rate
        decoder = cast(AudioCodecContext, av.CodecContext.create(codec.decoder, "r"))
        decoder.sample_rate, decoder.layout = rate, "mono"
        blocks = self._file.seek(0, io.SEEK_END) // codec.block_bytes
        skipped = min(blocks, int(max(0, start_s - _RUN_UP_S) * rate / codec.block_samples))
        self._file.seek(skipped * codec.block_bytes)
        position = skipped * codec.block_samples
        yield position / rate, rate, np.zeros((0, 1), np.int16)
        while data := self._file.read(_PACKET_SAMPLES // codec.block_samples * codec.block_bytes):
            whole = data[: len(data) - len(data) % codec.block_bytes]
            for frame in decoder.decode(av.Packet(whole)) if whole else ():
                yield position / rate, rate, _array(frame)
                position += frame.samples


class Container:
    """A file with a header. Each pass over it opens it afresh, since not all formats rewind."""

    def __init__(self, file: BinaryIO, marked_only: bool) -> None:
        """Raises `av.FFmpegError` if it is in no format that we take."""
        self._file = file
        self._options = _OPTIONS | {"format_whitelist": f"{_MARKED},{_UNMARKED}"}
        size = file.seek(0, io.SEEK_END)
        file.seek(0)
        head = file.read(12)
        if marked_only and not head.startswith(b"ID3"):
            self._options |= {"format_whitelist": _MARKED, "formatprobesize": "2048"}
        declared = size
        if head[:4] + head[8:] == b"RIFFWAVE":
            declared = int.from_bytes(head[4:8], "little")
            # A recorder that crashed, or that resumed, leaves more audio than the header says.
            overflows = declared + _LONGEST_TAG < size
            self._options |= {"ignore_length": str(int(overflows)), "max_size": "16384"}
        self._cut_off = size + _LONGEST_TAG // 4 < declared < 0x7FFF0000  # more stands for unknown
        self._unread: InputContainer | None = self._open()
        streams = self._unread.streams.audio
        if self._unread.probe_score < _UNSURE_SCORE and not head.startswith(b"ID3"):
            raise av.InvalidDataError(0, "not surely any format")
        if not streams:
            raise InputError("has no audio track")
        if any(stream.codec_context is None for stream in streams):
            raise InputError(f"is {self._unread.format.long_name} in a codec that cannot be read")
        self.tracks = tuple(max(stream.codec_context.channels, 1) for stream in streams)
        self.may_pass_full_scale = streams[0].codec_context.name.startswith("pcm_f")

    def _open(self) -> InputContainer:
        self._file.seek(0)
        return av.open(_Nameless(self._file), "r", container_options=self._options)

    def _open_near(self, track: int, time_s: float) -> tuple[InputContainer, float | None]:
        """The file and its position: the start, or None for somewhere shortly before `time_s`."""
        container, self._unread = self._unread or self._open(), None
        stream = container.streams.audio[track]
        if not (time_s and _seeks_exactly(container, stream)):
            return container, 0.0
        try:
            ticks = (stream.start_time or 0) + int(time_s / float(stream.time_base))
            container.seek(ticks, stream=stream)
        except (av.FFmpegError, OverflowError):
            container.close()
            return self._open(), 0.0
        return container, None

    def pieces(self, track: int, start_s: float, warn: Callable[[str], None]) -> Iterator[Piece]:
        skip_s = max(0, start_s - _RUN_UP_S)
        container, position = self._open_near(track, skip_s)
        with container:
            stream = container.streams.audio[track]
            tick_s, origin = float(stream.time_base), stream.start_time or 0
            may_skip = stream.codec_context.name.startswith(_EVEN_PACKETS)
            due_s, lost_s, decoded, top_bit_rate = None, 0.0, False, 0.0
            for packet in container.demux(stream):
                length_s = (packet.duration or 0) * tick_s
                top_bit_rate = max(top_bit_rate, 8 * packet.size / length_s if length_s else 0)
                if position is not None and packet.pts is not None and length_s:
                    # Recorders leave silence out, and show it only in their timestamps.
                    gap_s = 0 if due_s is None else packet.pts * tick_s - due_s
                    position += gap_s if _GAP_S < gap_s < _LONGEST_GAP_S else 0
                    due_s = packet.pts * tick_s + length_s
                    if decoded and may_skip and position + length_s < skip_s:
                        position += length_s
                        continue
                try:
                    frames = _decode(stream, packet)
                except av.FFmpegError:
                    lost_s += length_s
                    position = position and position + length_s
                    continue
                for frame in frames:
                    if position is None:
                        position = ((frame.pts or 0) - origin) * tick_s
                    check_rate(frame.rate)
                    yield position, frame.rate, _array(frame)
                    position += frame.samples / frame.rate
                    decoded = True
            if position is None:  # the seek went past the end
                nothing = np.zeros((0, self.tracks[track]), np.int16)
                yield min(skip_s, (stream.duration or 0) * tick_s), SAMPLE_RATE, nothing
            if lost_s and not decoded:
                raise InputError(f"is damaged: none of its {stream.codec_context.name} decodes")
            if lost_s > 2 * _GAP_S:
                warn(f"is damaged: {lost_s:.1f} s of it could not be decoded")
            if stream.codec_context.name.startswith("mp3") and 0 < top_bit_rate < _THIN_MP3:
                warn(
                    f"is MP3 at only {top_bit_rate / 1000:.0f} kbit/s, which makes angry speech "
                    "score as calmer; use the original, or at least 24 kbit/s"
                )
            promised_s = (stream.duration or 0) * tick_s if _states_length(container) else 0
            if position and (self._cut_off or promised_s > position + 1):
                warn(f"is cut off: it ends at {position:.1f} s, before its header says")


def check_rate(rate: int) -> None:
    if not SAMPLE_RATE <= rate <= MAX_RATE:
        raise InputError(f"has a rate of {rate} Hz; it must be {SAMPLE_RATE} to {MAX_RATE} Hz")


def check_channels(count: int) -> None:
    if count > MAX_CHANNELS:
        raise InputError(f"has {count} channels; the limit is {MAX_CHANNELS}")


def _seeks_exactly(container: InputContainer, stream: AudioStream) -> bool:
    """An Ogg's clock restarts where its recorder resumed, and a WAV's byte rate is often wrong."""
    indexed = container.format.name.startswith(("flac", "mp3", "aac", "mov", "matroska"))
    return indexed or stream.codec_context.name.startswith("pcm")


def _states_length(container: InputContainer) -> bool:
    return container.format.name.startswith(("flac", "mov"))


def _decode(stream: AudioStream, packet: "av.Packet[Any]") -> list[AudioFrame]:
    decoder = stream.codec_context
    # A part of a block at the end, such as a WAV's pad byte, would cost the whole packet.
    if decoder.name.startswith("gsm") and (extra := packet.size % (decoder.block_align or 1)):
        whole = bytes(packet)[:-extra]
        return decoder.decode(av.Packet(whole)) if whole else []
    return decoder.decode(packet)


def _array(frame: AudioFrame) -> NDArray[Any]:
    check_channels(frame.layout.nb_channels)
    array = frame.to_ndarray()
    return array.T if frame.format.is_planar else array.reshape(frame.samples, -1)


class _Nameless:
    """A file without its name, so that FFmpeg goes by what is in it."""

    def __init__(self, file: BinaryIO) -> None:
        self.read, self.tell, self._file = file.read, file.tell, file

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        try:
            return self._file.seek(offset, whence)
        except (OSError, ValueError, OverflowError):  # a damaged header can point anywhere
            return -1
