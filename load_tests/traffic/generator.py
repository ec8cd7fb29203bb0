"""Calls in real time, from a process of their own.

Packets leave by the clock, whatever the server does. The calls are spread over the 20 ticks of a
packet's length, and events are read between ticks.
"""

import gc
import multiprocessing
import secrets
import select
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from angerline.client.platforms import PLATFORMS
from load_tests.machine import Usage, usage
from load_tests.traffic.line import Line
from load_tests.traffic.outcome import TICK_S, TICKS_A_PACKET, CallRecord, Outcome
from load_tests.traffic.scripts import Script, framed

READS_A_TICK = 64
PATIENCE_S = 3  # for the last events, after the last packet


@dataclass(frozen=True)
class Load:
    urls: Sequence[str]  # the calls take turns among these, and among the scripts
    scripts: Sequence[Script]
    calls: int
    ramp_s: float = 2  # over which the calls arrive
    capacity: int | None = None  # timing starts once this many have arrived, if not all
    subscribers: int = 0
    query: str = ""
    pids: Sequence[int] = ()  # the processes whose cost is wanted


@contextmanager
def started(load: Load) -> Iterator[Future[Outcome]]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        yield process.submit(_generate, load)


def play(load: Load) -> Outcome:
    with started(load) as outcome:
        return outcome.result()


def _generate(load: Load) -> Outcome:
    gc.disable()  # its pauses would count as the server's
    return _Generator(load).run()


class _Generator:
    def __init__(self, load: Load) -> None:
        self._load = load
        self._name = secrets.token_hex(4)
        self._poll = select.epoll()
        self._lines: dict[int, Line] = {}
        self._callers: dict[Line, CallRecord] = {}
        self._slots: list[dict[Line, Iterator[bytes]]] = [{} for _ in range(TICKS_A_PACKET)]
        self._records: list[CallRecord] = []
        self._tick_times: list[float] = []

    def run(self) -> Outcome:
        load = self._load
        subscribers = [self._dial(f"{load.urls[0]}/v1/events") for _ in range(load.subscribers)]
        while not all(line.accepted or line.is_refused for line in subscribers):
            self._read(TICK_S)

        ramp = round(load.ramp_s / TICK_S)
        length = max(len(script.frames) for script in load.scripts) * TICKS_A_PACKET
        steady = range(ramp * (load.capacity or load.calls) // load.calls, length - TICKS_A_PACKET)
        usages: list[Usage] = []
        began = time.monotonic()
        for tick in range(ramp + length + round(PATIENCE_S / TICK_S)):
            while (early_s := began + tick * TICK_S - time.monotonic()) > 0:
                self._read(early_s)
            if tick in (steady.start, steady.stop):
                usages.append(usage(load.pids))
            self._tick_times.append(time.monotonic())
            self._send(self._slot(tick))
            while len(self._records) < min(load.calls, load.calls * (tick + 1) / ramp):
                self._call(len(self._records))
            self._read(0)
            if tick > steady.stop and not self._callers and self._have_heard_all(subscribers):
                break
        heard = [line.heard for line in subscribers]
        return Outcome(self._records, heard, began, self._tick_times, steady, *usages)

    def _call(self, number: int) -> None:
        load = self._load
        script = load.scripts[number % len(load.scripts)]
        platform = PLATFORMS[script.platform](f"{self._name}-{number}")
        record = CallRecord(platform.call_id, script)
        self._records.append(record)
        with suppress(ConnectionError):
            line = self._dial(f"{load.urls[number % len(load.urls)]}{platform.path()}?{load.query}")
            record.heard = line.heard
            self._callers[line] = record

    def _dial(self, url: str) -> Line:
        line = Line(url, self._name)
        self._lines[line.socket.fileno()] = line
        self._poll.register(line.socket, select.EPOLLIN)
        return line

    def _read(self, timeout_s: float) -> None:
        if timeout_s:  # epoll's own timeout counts in whole milliseconds
            select.select([self._poll], [], [], timeout_s)
        for descriptor, _ in self._poll.poll(0, READS_A_TICK):
            line = self._lines[descriptor]
            if not line.read():
                self._hang_up(line)
            elif line.accepted and (record := self._callers.get(line)) and not record.accepted:
                self._begin(line, record)

    def _begin(self, line: Line, record: CallRecord) -> None:
        line.socket.send(framed(PLATFORMS[record.script.platform](record.call_id).greeting()))
        now = len(self._tick_times)
        record.first_tick = min(range(now, now + TICKS_A_PACKET), key=lambda t: len(self._slot(t)))
        self._slot(record.first_tick)[line] = iter(record.script.frames)

    def _slot(self, tick: int) -> dict[Line, Iterator[bytes]]:
        return self._slots[tick % TICKS_A_PACKET]

    def _send(self, slot: dict[Line, Iterator[bytes]]) -> None:
        for line, frames in list(slot.items()):
            try:
                frame = next(frames)
                if line.socket.send(frame) < len(frame):
                    raise BlockingIOError
            except StopIteration:
                del slot[line]
                if self._callers[line].script.drops:
                    line.reset_on_close()
                    self._hang_up(line)
            except OSError:  # the server has gone, or is many seconds behind
                del slot[line]

    def _hang_up(self, line: Line) -> None:
        del self._lines[line.socket.fileno()]
        line.socket.close()
        if record := self._callers.pop(line, None):
            self._slot(record.first_tick).pop(line, None)

    def _have_heard_all(self, subscribers: list[Line]) -> bool:
        owed = sum(len(record.script.events) for record in self._records if record.accepted)
        return all(len(line.heard) >= owed for line in subscribers)
