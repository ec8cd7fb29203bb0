"""A stream's wall-clock time, which decides only when to stop waiting for it."""

from dataclasses import dataclass

from angerline.service.settings import Settings

NO_CALL_S = 10  # how long a socket may stay open before its call starts, or after it ends
HOLD_UP_S = 0.2  # after a longer step, packets are waiting unread: their streams were not silent

# A stream has stalled when no audio has come for STALL_S, or for a long packet's length and some
# jitter. A message beyond LONGEST_PACKET_S is a whole recording: no next one is on its way.
STALL_S = 0.7
JITTER_S = 0.4
LONGEST_PACKET_S = 2.0


@dataclass(slots=True)
class Clocks:
    phase_s: float = 0.0  # since the socket opened, or the call started or ended
    since_message_s: float = 0.0
    since_audio_s: float | None = None  # until audio comes, and again once it has stalled
    packet_s: float = 0.0  # the length of the last audio
    paused: bool = False

    def advance(self, elapsed_s: float, reading: bool) -> None:
        self.phase_s += elapsed_s
        if reading:  # otherwise the silence is ours
            silent_s = elapsed_s if elapsed_s < HOLD_UP_S else HOLD_UP_S
            self.since_message_s += silent_s
            if self.since_audio_s is not None:
                self.since_audio_s += silent_s

    def passed_limit(self, settings: Settings, call_s: float | None) -> tuple[str, str] | None:
        """The reason and the cause for closing. `call_s` is the length of any call so far."""
        if call_s is None:
            if self.phase_s > NO_CALL_S:
                return "idle", f"no call started within {NO_CALL_S} s"
        elif self.phase_s > settings.max_call_s or call_s > settings.max_call_s:
            return "too_long", f"the call passed the limit of {settings.max_call_s:g} s"
        elif self.since_message_s > settings.idle_s and not self.paused:
            return "idle", f"nothing arrived for {settings.idle_s:g} s"
        return None

    def has_stalled(self) -> bool:
        if self.since_audio_s is None or self.since_audio_s <= STALL_S:
            return False
        return self.packet_s > LONGEST_PACKET_S or self.since_audio_s > self.packet_s + JITTER_S
