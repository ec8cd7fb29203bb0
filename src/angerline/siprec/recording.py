"""The media of one recording session: its ports, and the caller's audio on its way through."""

import asyncio
import secrets
import time
from collections.abc import Callable
from dataclasses import replace

from angerline.client import Client
from angerline.siprec import sdp
from angerline.siprec.offer import Offer
from angerline.siprec.ports import Port, Ports
from angerline.siprec.refusal import Refusal, log
from angerline.siprec.rtp import STALL_S, Playout
from angerline.siprec.uplink import Uplink

# A call's packets are collected this often. One wake-up and one message serve several.
COLLECT_S = 0.06
LONGEST_HOLD_S = 3600


class Recording:
    def __init__(
        self,
        call_id: str,
        offer: Offer,
        ports: Ports,
        client: Client,
        idle_s: float,
        on_lost: Callable[[str], None],
    ) -> None:
        self.call_id, self.offer = call_id, offer
        self._free_ports, self._idle_s, self._on_lost = ports, idle_s, on_lost
        self._ports: dict[int, Port] = {}  # by the stream's index in the SDP
        self._open_ports(offer)
        self._caller: Port | None = None  # none during a hold
        self._session_id, self._version, self._described = secrets.randbits(31), 0, ""

        stream = offer.streams[
            min(self._ports) if offer.caller_index is None else offer.caller_index
        ]
        encoding = next(iter(stream.encodings.values()))
        self._heard_at = time.monotonic()
        self._playout = Playout(encoding, self._heard_at)
        self.uplink = Uplink(client, call_id, encoding)
        self._follow(offer)
        if offer.caller_id is None:
            waiting = "no metadata names the caller yet, so nothing is scored until some comes"
            log.warning(waiting, extra={"call_id": call_id})
        elif self._caller is None:
            log.info("the caller sends no stream yet", extra={"call_id": call_id})
        self._loop = asyncio.get_running_loop()
        self._clock = self._loop.call_later(COLLECT_S, self._tick)

    def update(self, offer: Offer) -> None:
        self._open_ports(offer)
        was_held = self._caller is None
        self._follow(offer)
        if was_held != (self._caller is None):
            change = "resumed" if was_held else "paused: no live stream holds the caller alone"
            log.info(change, extra={"call_id": self.call_id})

    def describe(self, host: str, as_offer: bool = False) -> str:
        """Our SDP. As an offer it is ready to receive, so that the client can end a hold."""
        streams = [replace(one, sending=one.sending or as_offer) for one in self.offer.streams]
        numbers = {index: port.number for index, port in self._ports.items()}
        described = sdp.describe(streams, numbers, host)
        self._version += described != self._described
        self._described = described
        origin = f"angerline {self._session_id} {self._version} {sdp.connection(host)}"
        return f"v=0\r\no={origin}\r\n{described}"

    def close(self) -> None:
        self._clock.cancel()
        self._collect(last=True)
        self.uplink.end()
        for port in self._ports.values():
            port.close()

    def _open_ports(self, offer: Offer) -> None:
        """The other party gets one too, since a transfer may move the caller onto their stream."""
        opened: dict[int, Port] = {}
        try:
            for index in _taken(offer) - self._ports.keys():
                opened[index] = self._free_ports.open()
        except Refusal:
            for port in opened.values():
                port.close()
            raise
        self._ports |= opened

    def _follow(self, offer: Offer) -> None:
        self.offer, self._heard_at = offer, time.monotonic()
        index = offer.caller_index
        caller = self._ports[index] if index is not None and offer.streams[index].sending else None
        if caller is not self._caller:
            self._collect(last=True)
            if self._caller:
                self._caller.ignore()
            if caller:
                caller.listen()
            self._caller = caller
        if index is not None:
            # Packets in the codec from before this offer may still be on their way.
            self._playout.encodings = {
                **{at: one for at, one in self._playout.encodings.items() if at < 96},
                **offer.streams[index].encodings,
            }
        for index in self._ports.keys() - _taken(offer):
            self._ports.pop(index).close()
        for index, port in self._ports.items():
            port.offered_host = offer.streams[index].host

    def _collect(self, last: bool = False) -> None:
        now = time.monotonic()
        packets = self._caller.read() if self._caller else ()
        if packets:
            self._heard_at = now
        if audio := self._playout.take(packets, now, last):
            # The wait for a first packet is a hold too, or it would set the noise floor.
            self.uplink.send(audio, held=self._playout.idle)

    def _tick(self) -> None:
        self._clock = self._loop.call_later(COLLECT_S, self._tick)
        self._collect()
        if self.uplink.task.done():
            self._on_lost("the service would not take the call")
        elif (quiet_s := time.monotonic() - self._heard_at) > STALL_S:
            self._check_alive(quiet_s)

    def _check_alive(self, quiet_s: float) -> None:
        """A silent caller may send nothing, so the other party's packets count too."""
        if any(port.read() for port in self._ports.values() if port is not self._caller):
            self._heard_at = time.monotonic()
        elif quiet_s > (self._idle_s if self._caller else max(self._idle_s, LONGEST_HOLD_S)):
            self._on_lost(f"no RTP came for {quiet_s:.0f} s")


def _taken(offer: Offer) -> set[int]:
    return {at for at, one in enumerate(offer.streams) if not one.removed and not one.problem}
