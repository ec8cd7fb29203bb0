"""Reading in batches, with a stand-in for the kernel so that no clock is involved."""

from functools import partial

import pytest

from angerline import Detector
from angerline.client.platforms import PLATFORMS
from angerline.service.adapters.base import Handshake
from angerline.service.adapters.registry import ADAPTERS
from angerline.service.monitoring.stats import Stats
from angerline.service.settings import Settings
from angerline.service.stream.connection import LONGEST_BATCH_S, SHORTEST_BATCH_S, batch_seconds
from angerline.service.worker import TICK_S, Worker
from tests.end_to_end.wire import END_CALL, END_TURN, speech

HEADER_BYTES = 6


@pytest.fixture(scope="module")
def detector():
    return Detector()


class Line:
    """Both the peer and the valve. It holds messages back as the kernel would."""

    def __init__(self, detector, batch_s, platform="native", **query):
        self.reads = self.sent = 0
        self.events = []  # each with the number of packets that had been sent
        self._batch_s, self._least, self._held = batch_s, 1, []
        self._speaker = PLATFORMS[platform]("call")
        worker = Worker(Settings(), detector, Stats())
        worker.bus.on_published = lambda record: self.events.append((record.type, self.sent))
        self._connection = worker.connect(platform, self, self)
        self._connection.open(partial(ADAPTERS[platform], Handshake(query, {}, "call")))
        for message in self._speaker.greeting():
            self.write(message)
        self.tick()

    def play(self, audio):
        for start in range(0, len(audio), 160):
            self.sent += 1
            self.write(self._speaker.media(audio[start : start + 160]))
            if self.sent % 5 == 0:
                self.tick()
        return self

    def write(self, message):
        self._held.append(message)
        self._read()

    def tick(self):
        self._connection.tick(TICK_S, self._batch_s)
        self._read()

    def _read(self):
        if sum(len(message) + HEADER_BYTES for message in self._held) >= self._least:
            self.reads += 1
            while self._held:
                message = self._held.pop(0)
                self._connection.receive(message, 0 if self._held else len(message))

    def wait_for(self, count):
        self._least = count

    def send(self, message):
        """Events are taken from the bus, which has them for every platform."""

    def close(self, code, cause):
        self.close_code = code


@pytest.mark.parametrize("query", [{}, {"silence_ms": "130"}, {"interim_ms": "250"}])
@pytest.mark.parametrize("platform", ["native", "twilio"])
@pytest.mark.parametrize("batch_s", [SHORTEST_BATCH_S, LONGEST_BATCH_S])
async def test_batches_save_reads_and_hold_back_no_event(detector, platform, query, batch_s):
    idle, busy = (Line(detector, s, platform, **query).play(speech()) for s in (0, batch_s))
    assert sum(kind.startswith("turn.") for kind, _ in idle.events) >= 4
    assert busy.events == idle.events
    assert idle.reads >= idle.sent
    assert busy.reads < busy.sent / 2


@pytest.mark.parametrize(("batch_s", "ticks"), [(SHORTEST_BATCH_S, 2), (LONGEST_BATCH_S, 4)])
async def test_a_goodbye_behind_a_partial_batch_is_read_within_a_few_ticks(
    detector, batch_s, ticks
):
    line = Line(detector, batch_s).play(speech()[: 160 * 7])
    line.write(END_CALL)
    assert line.events == [("call.started", 0)]
    for _ in range(ticks):
        line.tick()
    assert (line.events[-1][0], line.close_code) == ("call.ended", 1000)


async def test_a_client_that_ends_its_own_turns_is_always_read_at_once(detector):
    manual = Line(detector, SHORTEST_BATCH_S, endpointing="manual").play(speech())
    assert manual.reads == manual.sent

    auto = Line(detector, SHORTEST_BATCH_S)
    auto.write(END_TURN)
    auto.tick()
    assert auto.play(speech()).reads == auto.sent + 1


def test_batches_begin_when_a_worker_is_busy_and_grow_with_its_load():
    lengths = [batch_seconds(calls, busy_calls=500) for calls in (500, 501, 700, 5000)]
    assert lengths[0] == 0
    assert SHORTEST_BATCH_S < lengths[1] < lengths[2] < lengths[3] == LONGEST_BATCH_S
