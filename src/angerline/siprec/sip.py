"""sippy's parser and transaction layer, run on our event loop and our sockets.

Its user agent is not used: it has no session timers, and it sends where a Contact header says.
"""

import asyncio
import io
import re
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

from sippy import SipTransactionManager as manager_module
from sippy.Core import EventDispatcher as dispatcher_module
from sippy.MsgBody import MsgBody
from sippy.Network_server import Remote_address
from sippy.SipConf import SipConf
from sippy.SipGenericHF import SipGenericHF
from sippy.SipHeader import SipHeader
from sippy.SipRequest import SipRequest
from sippy.Time.MonoTime import MonoTime

from angerline.siprec.refusal import REASONS, Refusal, log, warn_sparingly
from angerline.siprec.transport import CONTENT_LENGTH, MAX_HEAD_BYTES, Peer, in_uri

# sippy measures Content-Length in characters. This encoding gives each byte one, and unlike
# Latin-1 it turns no byte of a UTF-8 name into a line break.
WIRE = "cp437"
MAX_SEPARATORS = 1000  # sippy's time to split a header grows with the square of these
TIMER_STEP_S = 0.1

_COMPACT = {"session-expires": "x", "supported": "k"}
_HEAD_END = re.compile(rb"\n\r?\n")


class _Unreadable(Exception):
    pass


def _raise_unreadable(*_: object, **__: object) -> None:
    raise _Unreadable


# Left alone, sippy resolves this machine's name, and prints any message that it cannot parse,
# phone numbers and all.
SipConf.my_address = "anonymous.invalid"
SipConf.autoconvert_tel_url = True
manager_module.dump_exception = _raise_unreadable
dispatcher_module.dump_exception = lambda *_, **__: log.exception("a SIP timer failed")


@dataclass(frozen=True)
class Request:
    message: Any  # sippy's SipRequest
    peer: Peer

    @property
    def method(self) -> str:
        return str(self.message.getMethod())

    @property
    def call_id(self) -> str:
        return self.header("call-id")

    def tag(self, header: str) -> str | None:
        tag: str | None = self.message.getHFBody(header).getTag()
        return tag

    def header(self, name: str) -> str:
        """Its values joined with commas, or nothing."""
        names = name.lower(), _COMPACT.get(name.lower())
        return ",".join(str(one.body) for one in self.message.headers if one.name in names)

    def tokens(self, name: str) -> set[str]:
        return set(re.findall(r"[^,\s]+", self.header(name).lower()))

    @property
    def body(self) -> tuple[str, bytes] | None:
        """Its content type and bytes."""
        body = self.message.getBody()
        return body and (body.mtype.body, body.content.encode(WIRE))


@dataclass
class Reply:
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    sdp: str | None = None
    tag: str | None = None
    on_ack: Callable[[Request], None] | None = None
    on_no_ack: Callable[[], None] | None = None


class Transactions:
    """Repeats messages until they are answered, and hands each request to `answer` just once."""

    def __init__(self, answer: Callable[[Request], Reply]) -> None:
        self._answer = answer
        silent = SimpleNamespace(write=lambda *_, **__: None)
        config = {"_sip_address": "", "_sip_port": 0, "_sip_logger": silent}
        self._manager = _Manager(config, self._on_request)

    async def keep_time(self) -> None:
        while True:
            await asyncio.sleep(TIMER_STEP_S)
            dispatcher_module.ED2.last_ts = MonoTime()
            dispatcher_module.ED2.dispatchTimers()

    def receive(self, message: bytes, peer: Peer) -> None:
        head = _head_of(message)
        if len(head) > MAX_HEAD_BYTES or sum(map(head.count, b',;"')) > MAX_SEPARATORS:
            warn_sparingly("dropped a SIP message whose headers are too large", peer.host)
            return
        source = Remote_address((peer.host, peer.port), peer.transport)
        try:
            with redirect_stdout(io.StringIO()):
                self._manager.handleIncoming(message.decode(WIRE), source, _Link(peer), MonoTime())
        except Exception:  # sippy has no one class for what it cannot parse
            self.refuse(head, peer, Refusal(400, "the SIP message is malformed or cut short"))

    def refuse(self, message: bytes, peer: Peer, refusal: Refusal) -> None:
        """Outside any transaction, and only if the headers are whole enough to answer."""
        warn_sparingly(f"refused a message: {refusal}", peer.host)
        with suppress(Exception), redirect_stdout(io.StringIO()):
            request = SipRequest(CONTENT_LENGTH.sub(b"", _head_of(message)).decode(WIRE))
            if request.getMethod() != "ACK":
                response = _response(request, Reply(refusal.status, refusal.headers))
                peer.send(str(response).encode(WIRE), peer.port)

    def send(
        self,
        peer: Peer,
        port: int,
        headers: Mapping[str, str],
        sdp: str | None,
        on_status: Callable[[int], None],
        **fields: object,
    ) -> None:
        """Start a request, from the `fields` of a `SipRequest`. No answer counts as 408."""
        target = (peer.host, port), peer.transport
        request = SipRequest(target=target, user_agent="angerline", **fields)
        _fill(request, headers, sdp)
        self._manager.newTransaction(
            request, lambda response: on_status(response.getSCode()[0]), userv=_Link(peer)
        )

    def _on_request(self, message: Any, transaction: Any) -> tuple[None, None, object]:
        request = Request(message, transaction.userv.peer)
        about = {"peer": request.peer.host, "sip_call_id": request.call_id[:128]}
        try:
            reply = self._answer(request)
        except Refusal as refusal:
            log.warning(f"refused with {refusal.status}: {refusal}", extra=about)
            reply = Reply(refusal.status, refusal.headers)
        except Exception:
            log.exception("a request failed", extra=about)
            reply = Reply(500)
        on_ack = reply.on_ack
        self._manager.sendResponse(
            _response(message, reply),
            transaction,
            ack_cb=on_ack and (lambda ack: on_ack(Request(ack, request.peer))),
        )
        return None, None, reply.on_no_ack


def _head_of(message: bytes) -> bytes:
    end = _HEAD_END.search(message)
    return message[: end.end()] if end else message


def _response(request: Any, reply: Reply) -> Any:
    response = request.genResponse(reply.status, REASONS[reply.status], server="angerline")
    if reply.tag:
        response.getHFBody("to").setTag(reply.tag)
    _fill(response, reply.headers, reply.sdp)
    return response


def _fill(message: Any, headers: Mapping[str, str], sdp: str | None) -> None:
    for name, value in headers.items():
        message.appendHeader(SipHeader(name=name, body=_Verbatim(name, value)))
    if sdp:
        message.setBody(MsgBody(sdp))


class _Verbatim(SipGenericHF):  # type: ignore[misc]
    """A header whose name keeps its capitals."""

    def __init__(self, name: str, value: str) -> None:
        super().__init__(value, name)
        self._name = name

    def getCanName(self, name: str, compact: bool = False) -> str:
        return self._name


class _Link:
    """One peer, in the shape of the socket that sippy expects."""

    uopts = SimpleNamespace(isWildCard=lambda: False)
    addr2str = staticmethod(str)

    def __init__(self, peer: Peer) -> None:
        self.peer, self.transport = peer, peer.transport

    def getSIPaddr(self) -> tuple[tuple[str, int], str]:
        return (in_uri(self.peer.our_host), self.peer.our_port), self.transport

    def send_to(self, text: str, address: tuple[str, int]) -> None:
        self.peer.send(text.encode(WIRE, "replace"), address[1])


class _Manager(manager_module.SipTransactionManager):  # type: ignore[misc]
    """Opens no socket of its own."""

    model_udp_server = (
        lambda *_: SimpleNamespace(shutdown=lambda: None),
        lambda *_: SimpleNamespace(),
    )

    def incomingRequest(self, message: Any, *rest: object) -> None:
        message.getHFBody("to")  # found malformed any later, it would leave a transaction behind
        super().incomingRequest(message, *rest)
