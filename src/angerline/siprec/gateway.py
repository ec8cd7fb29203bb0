"""Answers each SIP request, and keeps the recording sessions that they start."""

import asyncio
import hashlib
import resource
import signal
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from angerline.client import Client
from angerline.siprec.dialog import CAPABILITIES, Dialog, timer_in
from angerline.siprec.offer import Offer, parts_of
from angerline.siprec.ports import Ports
from angerline.siprec.recording import Recording
from angerline.siprec.refusal import Refusal, log
from angerline.siprec.settings import Settings
from angerline.siprec.sip import Reply, Request, Transactions
from angerline.siprec.transport import listening

MAX_CALL_ID_CHARS = 128  # the service's limit
DRAIN_S = 5

_Key = tuple[str, str | None]  # a dialog's Call-ID and the client's tag


class _Session(NamedTuple):
    dialog: Dialog
    recording: Recording


class Gateway:
    def __init__(self, settings: Settings, client: Client) -> None:
        self._settings, self._client = settings, client
        self._ports = Ports(settings)
        self._transactions = Transactions(self._answer)
        self._sessions: dict[_Key, _Session] = {}
        self._uplinks: set[asyncio.Task[None]] = set()  # some outlast their sessions
        self._stopping = False

    async def run(self, stop: asyncio.Event) -> None:
        async with listening(self._settings, self._transactions):
            timers = asyncio.create_task(self._transactions.keep_time())
            log.info("listening", extra={"host": self._settings.host, "port": self._settings.port})
            await stop.wait()
            self._stopping = True
            for key in list(self._sessions):
                self._end(key, "the gateway is stopping")
            if self._uplinks:
                await asyncio.wait(self._uplinks, timeout=DRAIN_S)
            timers.cancel()

    def _answer(self, request: Request) -> Reply:
        if request.method not in ("INVITE", "UPDATE", "BYE", "OPTIONS"):
            raise Refusal(405, "a recording session has no use for this method", CAPABILITIES)
        if unknown := request.tokens("require") - {"siprec", "timer"}:
            cause = "the request requires an extension other than siprec and timer"
            raise Refusal(420, cause, {"Unsupported": ", ".join(sorted(unknown))})
        key = request.call_id, request.tag("from")
        if request.tag("to") is None and request.method in ("INVITE", "OPTIONS"):
            self._check_room()
            return self._start(key, request) if request.method == "INVITE" else _able()

        session = self._sessions.get(key)
        if session is None or request.tag("to") != session.dialog.tag:
            raise Refusal(481, "there is no such recording session")
        session.dialog.follow(request)
        if request.method == "BYE":
            self._end(key)
            return Reply()
        return _able() if request.method == "OPTIONS" else self._change(key, request)

    def _check_room(self) -> None:
        """OPTIONS is refused as an INVITE would be, so that a client tries another gateway."""
        if self._stopping:
            raise Refusal(503, "the gateway is stopping")
        if len(self._sessions) >= self._settings.max_calls:
            raise Refusal(503, f"the gateway has its --max-calls of {self._settings.max_calls}")
        if len(self._uplinks) >= 2 * self._settings.max_calls:
            raise Refusal(503, "too many ended calls are waiting for the service")

    def _start(self, key: _Key, invite: Request) -> Reply:
        if key in self._sessions:
            raise Refusal(482, "this recording session has already started")
        timer = timer_in(invite)
        offer = Offer.first(parts_of(invite.body), self._settings.caller)
        on_lost = partial(self._end, key)
        dialog = Dialog(invite, self._transactions, on_lost)
        call_id = self._call_id(invite, offer)
        recording = Recording(
            call_id, offer, self._ports, self._client, self._settings.idle_s, on_lost
        )
        self._sessions[key] = _Session(dialog, recording)
        self._uplinks.add(recording.uplink.task)
        recording.uplink.task.add_done_callback(self._uplinks.discard)
        about = {"call_id": call_id, "sip_call_id": invite.call_id, "peer": invite.peer.host}
        log.info("call started", extra=about)
        return dialog.accept(invite, timer, recording.describe(invite.peer.our_host))

    def _change(self, key: _Key, request: Request) -> Reply:
        dialog, recording = self._sessions[key]
        timer, parts = timer_in(request), parts_of(request.body)
        recording.update(recording.offer.updated(parts))
        we_offer = parts.sdp is None and request.method == "INVITE"
        wanted = we_offer or parts.sdp is not None
        sdp = recording.describe(request.peer.our_host, we_offer) if wanted else None
        reply = dialog.accept(request, timer, sdp)
        if we_offer:
            reply.on_ack = partial(self._take_answer, key)
        return reply

    def _take_answer(self, key: _Key, ack: Request) -> None:
        if session := self._sessions.get(key):
            try:
                session.recording.update(session.recording.offer.updated(parts_of(ack.body)))
            except Refusal as refusal:  # an ACK cannot be refused
                self._end(key, str(refusal))

    def _end(self, key: _Key, cause: str | None = None) -> None:
        """With a `cause`, it is we who hang up. That ends the copy, and not the caller's call."""
        dialog, recording = self._sessions.pop(key)
        recording.close()
        about = {"call_id": recording.call_id}
        if cause:
            log.warning(f"call ended without a BYE: {cause}", extra=about)
        else:
            log.info("call ended", extra=about)
        dialog.close(say_bye=cause is not None)

    def _call_id(self, invite: Request, offer: Offer) -> str:
        taken = {session.recording.call_id for session in self._sessions.values()}

        def usable(text: str) -> bool:
            return 0 < len(text) <= MAX_CALL_ID_CHARS and text.isprintable() and text not in taken

        for name in self._settings.call_id_headers:
            value = offer.metadata.headers.get(name.lower()) or invite.header(name)
            if usable(call_id := value.partition(";")[0].strip('" \t')):
                return call_id
        if self._settings.call_id_headers:
            log.warning(
                "using the SIP Call-ID: the --call-id-header is missing, too long or in use",
                extra={"sip_call_id": invite.call_id},
            )
        if usable(invite.call_id):
            return invite.call_id
        return hashlib.sha256(f"{invite.call_id} {invite.tag('from')}".encode()).hexdigest()[:32]


def _able() -> Reply:
    return Reply(200, dict(CAPABILITIES))


async def serve(settings: Settings, client: Client) -> None:
    """Until Ctrl+C or SIGTERM."""
    # A call takes three files: a port for each side, and its stream to the service.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):  # macOS has no finite limit to raise it to
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    await Gateway(settings, client).run(stop)
