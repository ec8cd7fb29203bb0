"""What a worker has heard from each worker, itself included."""

import time
from dataclasses import dataclass

HEARTBEAT_S = 0.5
LEASE_S = 5  # a worker that has been silent for this long is dead


@dataclass(slots=True)
class Peer:
    number: int = 0  # of its last entry
    present: bool = True  # until it says goodbye, or is found dead
    sure: bool = True  # that our table has the calls that it has
    met: bool = True  # false while we know it only from entries that are older than we are
    heard_at: float = 0.0
    silent_s: float = 0.0


class Peers(dict[str, Peer]):
    def __init__(self) -> None:
        self.absent = 0  # workers that have left, and that none has replaced
        self._beat_at = time.monotonic()

    def hear(self, worker: str) -> Peer:
        if not (peer := self.get(worker)):
            peer = self[worker] = Peer(present=False)
        if not peer.present:
            self.absent = max(self.absent - 1, 0)
        peer.present, peer.heard_at, peer.silent_s = True, time.monotonic(), 0.0
        return peer

    def part(self, worker: str) -> bool:
        """False if it was already known to have gone."""
        peer = self.setdefault(worker, Peer())
        is_news, peer.present, peer.sure = peer.present, False, False
        self.absent += is_news
        return is_news

    def present(self) -> set[str]:
        return {worker for worker, peer in self.items() if peer.present}

    def doubt(self) -> None:
        for peer in self.values():
            peer.sure = False

    def doubted(self) -> list[str]:
        return [worker for worker, peer in self.items() if peer.present and not peer.sure]

    def is_lively(self, worker: str) -> bool:
        peer = self.get(worker)
        return bool(peer and peer.sure and time.monotonic() - peer.heard_at < 1.8 * HEARTBEAT_S)

    def dead_at_own_beat(self) -> list[str]:
        """Silence counts only while our own heartbeats come back, which shows that theirs could."""
        now = time.monotonic()
        elapsed_s, self._beat_at = min(now - self._beat_at, 1.5 * HEARTBEAT_S), now
        dead = []
        for worker in self.present():
            peer = self[worker]
            peer.silent_s += elapsed_s
            if peer.silent_s > LEASE_S:
                peer.silent_s = 0.0  # so that it is reported again if the report is lost
                dead.append(worker)
        return dead
