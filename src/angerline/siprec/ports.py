"""The UDP ports that RTP arrives on. Nothing is ever sent from them."""

import socket
from itertools import cycle, islice

from angerline.siprec.refusal import Refusal, warn_sparingly
from angerline.siprec.settings import Settings
from angerline.siprec.transport import family_of

MAX_PACKET_BYTES = 2047
MAX_READS = 200  # at a time, so that one flooded port cannot hold up the other calls
_BUFFER_BYTES = 1 << 19
_DRAINS = 10  # reads that empty a full buffer


class Port:
    def __init__(self, bound: socket.socket, settings: Settings) -> None:
        self.number: int = bound.getsockname()[1]
        self.offered_host = ""  # a border controller's media often has an address of its own
        self._socket, self._settings = bound, settings
        self._known_host = ""
        self.ignore()

    def listen(self) -> None:
        """Start afresh, since what is waiting may be another party's voice."""
        for _ in range(_DRAINS):
            if not self.read():
                break
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER_BYTES)

    def ignore(self) -> None:
        """The kernel then drops all but a few packets, at no cost to us."""
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 0)

    def read(self) -> list[bytes]:
        packets = []
        try:
            for _ in range(MAX_READS):
                data, source = self._socket.recvfrom(MAX_PACKET_BYTES + 1)
                known = source[0] == self._known_host or self._admits(source[0])
                if known and len(data) <= MAX_PACKET_BYTES:
                    packets.append(data)
        except BlockingIOError:
            pass
        return packets

    def close(self) -> None:
        self._socket.close()

    def _admits(self, host: str) -> bool:
        if host == self.offered_host or self._settings.allows(host):
            self._known_host = host
            return True
        warn_sparingly("ignored RTP from an address in neither the offer nor --allow", host)
        return False


class Ports:
    """Takes them in rotation, so that an ended call's last packets do not reach the next call."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        even = [number for number in settings.rtp_ports if number % 2 == 0]  # RTCP has the odd
        self._numbers, self._count = cycle(even), len(even)

    def open(self) -> Port:
        try:
            unbound = socket.socket(family_of(self._settings.host), socket.SOCK_DGRAM)
        except OSError as error:
            raise Refusal(503, f"cannot open an RTP port: {error.strerror}") from None
        unbound.setblocking(False)
        for number in islice(self._numbers, self._count):
            try:
                unbound.bind((self._settings.host, number))
            except OSError:
                continue
            return Port(unbound, self._settings)
        unbound.close()
        raise Refusal(503, "every RTP port is in use; widen --rtp-ports")
