"""What a caller will send, and which events each packet must bring."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from websockets.frames import Frame, Opcode

from angerline.client.platforms import PLATFORMS, Message
from angerline.events import CallStarted, Event
from angerline.features.audio.codecs import Samples, encode
from load_tests.traffic.tally import Key


class Listener(Protocol):
    """One call inside a service: ours, or a peer."""

    started: CallStarted

    def feed(self, data: bytes) -> Sequence[Event]: ...
    def end(self) -> Sequence[Event]: ...


@dataclass(frozen=True)
class Script:
    """Many calls share one, so a packet costs the generator only its `send`."""

    platform: str
    frames: list[bytes]  # one every 20 ms
    events: dict[Key, int]  # in order, each with the frame that brings it
    drops: bool  # whether the socket is reset after the last frame


def framed(messages: Sequence[Message]) -> bytes:
    frames = (
        Frame(Opcode.TEXT, message.encode())
        if isinstance(message, str)
        else Frame(Opcode.BINARY, message)
        for message in messages
    )
    return b"".join(frame.serialize(mask=True) for frame in frames)


def rehearse(
    samples: Samples, listener: Listener, platform: str = "native", drops: bool = False
) -> Script:
    """Play the call in-process, to learn what the service owes for it."""
    speaker = PLATFORMS[platform]("rehearsal")
    speaker.greeting()  # it takes the first sequence numbers
    audio, size = encode(samples, "mulaw"), speaker.packet_bytes
    packets = [audio[start : start + size] for start in range(0, len(audio), size)]
    frames = [framed([speaker.media(packet)]) for packet in packets]
    frames.append(b"" if drops else framed(speaker.goodbye()))
    replies = [*map(listener.feed, packets), listener.end()]
    events = {("call.started", 0): 0} | {
        (event.type, getattr(event, "turn", 0)): index
        for index, reply in enumerate(replies)
        for event in reply
    }
    return Script(platform, frames, events, drops)
