"""Our end of one SIP dialog: its order of requests, its session timer (RFC 4028) and its BYE."""

import asyncio
import re
import secrets
from collections.abc import Callable
from typing import NamedTuple

from sippy.SipCallId import SipCallId
from sippy.SipFrom import SipFrom
from sippy.SipRoute import SipRoute
from sippy.SipTo import SipTo

from angerline.siprec.offer import ACCEPT
from angerline.siprec.refusal import Refusal
from angerline.siprec.sip import Reply, Request, Transactions
from angerline.siprec.transport import in_uri

MIN_SESSION_S = 90
CAPABILITIES = {
    "Allow": "INVITE, ACK, BYE, CANCEL, OPTIONS, UPDATE",
    "Supported": "timer, siprec",
    **ACCEPT,
}


class Timer(NamedTuple):
    seconds: int
    we_refresh: bool


def timer_in(request: Request) -> Timer | None:
    if not (value := request.header("session-expires").lower()):
        return None
    if not (seconds := re.match(r"[0-9]{1,9}(?![0-9])", value)):
        raise Refusal(400, "Session-Expires is not a number of seconds")
    if int(seconds[0]) < MIN_SESSION_S:
        cause = f"Session-Expires is under {MIN_SESSION_S} s"
        raise Refusal(422, cause, {"Min-SE": str(MIN_SESSION_S)})
    they_can = "timer" in request.tokens("supported") | request.tokens("require")
    return Timer(int(seconds[0]), not they_can or "refresher=uas" in value.replace(" ", ""))


class Dialog:
    def __init__(
        self, invite: Request, transactions: Transactions, on_lost: Callable[[str], None]
    ) -> None:
        self.tag = secrets.token_hex(8)
        self._transactions, self._on_lost = transactions, on_lost
        self._invite = self._latest = invite
        self._target = invite.message.getHFBody("from").getUrl()
        self._our_cseq = 0
        self._sdp: str | None = None
        self._clock: asyncio.TimerHandle | None = None
        self._closed = False

    def follow(self, request: Request) -> None:
        """Note a later request, which may have come by another connection."""
        if _cseq_of(request) < _cseq_of(self._latest):
            raise Refusal(500, "the request is older than one that was already answered")
        self._latest = request

    def accept(self, request: Request, timer: Timer | None, sdp: str | None) -> Reply:
        """The answer to an INVITE or UPDATE, either of which refreshes the session."""
        self._target = _contact_of(request) or self._target
        self._sdp = sdp or self._sdp
        self._wind(timer)
        headers = {"Contact": self._contact(), **CAPABILITIES}
        if timer:
            refresher = "uas" if timer.we_refresh else "uac"
            headers["Session-Expires"] = f"{timer.seconds};refresher={refresher}"
            if not timer.we_refresh or "timer" in request.tokens("supported"):
                headers["Require"] = "timer"
        return Reply(200, headers, sdp, self.tag, on_no_ack=lambda: self._lose("no ACK came"))

    def close(self, say_bye: bool) -> None:
        self._closed = True
        self._wind(None)
        if say_bye:
            self._send("BYE", {}, None, lambda status: None)

    def _lose(self, cause: str) -> None:
        if not self._closed:
            self._on_lost(cause)

    def _wind(self, timer: Timer | None, soon: bool = False) -> None:
        if self._clock:
            self._clock.cancel()
        if timer is None or self._closed:
            return
        later = asyncio.get_running_loop().call_later
        if timer.we_refresh:
            self._clock = later(timer.seconds / (8 if soon else 2), self._refresh, timer)
        else:
            left_s = timer.seconds - min(32, timer.seconds / 3)  # RFC 4028, section 10
            self._clock = later(left_s, self._lose, "the session timer ran out")

    def _refresh(self, timer: Timer) -> None:
        def on_status(status: int) -> None:
            if status in (408, 481):
                self._lose(f"a session refresh met {status}")
            elif status >= 300:  # such as 491, when both sides spoke at once
                self._wind(timer, soon=True)

        self._wind(timer)
        headers = {
            "Contact": self._contact(),
            "Session-Expires": f"{timer.seconds};refresher=uac",
            **CAPABILITIES,
        }
        if "update" in self._invite.tokens("allow"):
            self._send("UPDATE", headers, None, on_status)
        else:
            self._send("INVITE", headers, self._sdp, on_status)

    def _contact(self) -> str:
        peer = self._latest.peer
        address = f"{in_uri(peer.our_host)}:{peer.our_port}"
        return f"<sip:angerline@{address};transport={peer.transport}>;+sip.srs"

    def _send(
        self,
        method: str,
        headers: dict[str, str],
        sdp: str | None,
        on_status: Callable[[int], None],
    ) -> None:
        """Requests go back the way that the latest one came, as its answer did."""
        invite = self._invite.message
        ours = invite.getHFBody("to").getUri().getCopy()
        ours.setParam("tag", self.tag)
        self._our_cseq += 1
        self._transactions.send(
            self._latest.peer,
            self._latest.message.getHFBody("via").getTAddr()[1],
            headers,
            sdp,
            on_status,
            method=method,
            ruri=self._target,
            fr0m=SipFrom(address=ours),
            to=SipTo(address=invite.getHFBody("from").getUri()),
            callid=SipCallId(self._invite.call_id),
            cseq=self._our_cseq,
            routes=[SipRoute(str(route.body)) for route in invite.getHFs("record-route")],
        )


def _cseq_of(request: Request) -> int:
    return int(request.message.getHFBody("cseq").getCSeqNum())


def _contact_of(request: Request) -> object:
    try:
        return request.message.getHFBody("contact").getUrl()
    except (LookupError, ValueError, AttributeError):  # there is none, or it is no address
        return None
