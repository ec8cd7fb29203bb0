"""What an adapter is given, and what it hands back to the connection that drives it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from angerline.errors import InputError
from angerline.events import Event
from angerline.stream_options import StreamOptions


class CloseCode(IntEnum):
    """Of RFC 6455, section 7.4."""

    NORMAL = 1000
    BAD_FRAME = 1002
    UNSUPPORTED_DATA = 1003
    INVALID_DATA = 1007
    POLICY = 1008
    TOO_BIG = 1009
    INTERNAL = 1011
    RESTART = 1012


class ProtocolError(InputError):
    """The peer broke its protocol or a stated limit."""

    def __init__(self, cause: str, close_code: CloseCode = CloseCode.POLICY) -> None:
        super().__init__(cause)
        self.close_code = close_code


@dataclass(frozen=True, slots=True)
class Handshake:
    """The request that opened the socket. Header names are in lower case."""

    query: Mapping[str, str] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    call_id: str | None = None  # only the native route has it in its path


@dataclass(frozen=True, slots=True)
class Start:
    """The call begins. It comes once, before any audio."""

    call_id: str
    options: StreamOptions
    parameters: dict[str, str] = field(default_factory=dict)
    # Those that look private, which the operator may yet allow, and unusable ones as None.
    withheld: dict[str, str | None] = field(default_factory=dict, compare=False, repr=False)
    platform: str | None = None  # where the route does not tell it


@dataclass(frozen=True, slots=True)
class Gap:
    """Audio that was lost or withheld: the call's clock moves on without it."""

    seconds: float


@dataclass(frozen=True, slots=True)
class Hold:
    """The platform's own pause, which lasts no longer than its stream and lifts no `Pause`."""

    paused: bool


@dataclass(frozen=True, slots=True)
class Pause:
    """The client asks for a pause, or for its end, as it could over HTTP."""

    paused: bool


@dataclass(frozen=True, slots=True)
class Prompt:
    """The client names the prompt that the caller will answer next."""

    name: str | None


@dataclass(frozen=True, slots=True)
class EndTurn:
    """The client says that the turn is over."""


@dataclass(frozen=True, slots=True)
class Reply:
    """A message for the peer."""

    message: str


@dataclass(frozen=True, slots=True)
class Stop:
    """The call is over. With `close` false, the protocol leaves closing the socket to the peer."""

    reason: str = "hangup"
    close: bool = True


# Plain bytes are the caller's audio: the common case allocates no wrapper.
Item = bytes | Start | Gap | Hold | Pause | Prompt | EndTurn | Reply | Stop


class Adapter:
    """Translates one connection's messages. Any method may raise `ProtocolError`."""

    peer_answers_farewell = False  # with a goodbye of its own, and then it closes the socket

    def open(self) -> Sequence[Item]:
        """What follows from the handshake alone."""
        return ()

    def receive(self, message: str | bytes) -> Sequence[Item]:
        raise NotImplementedError

    def flush(self) -> Sequence[Item]:
        """Audio held back for reordering, when the stream stalls or drops."""
        return ()

    def announce(self, event: Event) -> str | None:
        """The message that tells the peer of an event, where its protocol has one."""
        return None

    def farewell(self, cause: str, error: bool) -> str | None:
        """The message that tells the peer why we are about to close, where there is one."""
        return None
