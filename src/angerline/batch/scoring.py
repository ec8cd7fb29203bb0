"""Scoring recordings on every core, in order, with only a few in memory at a time."""

import os
import signal
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from multiprocessing import active_children, parent_process
from threading import Thread

from angerline.clips import Sampler
from angerline.detector import Detector
from angerline.errors import InputError
from angerline.events import Event
from angerline.features.audio.files import Recording
from angerline.text import printable

_AHEAD = 32  # recordings for each process, so that one long call leaves no core idle


@dataclass(frozen=True)
class Outcome:
    recording: Recording
    events: list[Event] = field(default_factory=list)
    error: str = ""


Scoring = Callable[[Recording], Outcome]
_scoring: Scoring  # each process's own


def score_all(
    detector: Detector, recordings: Iterable[Recording], jobs: int, keep_audio: bool = False
) -> Generator[Outcome, None, None]:
    score = partial(_score, detector, keep_audio)
    if jobs == 1:
        yield from map(score, recordings)
        return
    rest = iter(recordings)
    while unfinished := (yield from _on_processes(score, rest, jobs)):
        # A process died, and took the pool with it. One at a time, the file to blame shows.
        for recording in unfinished:
            if (yield from _on_processes(score, iter([recording]), 1)):
                cause = "crashed the process that read it, or memory ran out"
                yield Outcome(recording, error=f"{recording.name} {cause}")


def _on_processes(
    score: Scoring, recordings: Iterator[Recording], jobs: int
) -> Generator[Outcome, None, list[Recording]]:
    """Returns the recordings that were under way if a process died."""
    waiting: deque[Recording] = deque()
    futures: deque[Future[Outcome]] = deque()
    others = set(active_children())
    pool = ProcessPoolExecutor(jobs, initializer=_start, initargs=(score,))
    try:
        while True:
            for recording in islice(recordings, _AHEAD * jobs - len(waiting)):
                waiting.append(recording)
                futures.append(pool.submit(_score_here, recording))
            if not waiting:
                return []
            yield futures.popleft().result()
            waiting.popleft()
    except BrokenProcessPool:
        return list(waiting)
    finally:
        if waiting:  # after Ctrl+C, nobody wants to wait for a long call to be scored
            for process in set(active_children()) - others:
                process.terminate()
        pool.shutdown()


def _start(score: Scoring) -> None:
    global _scoring
    _scoring = score
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle
    Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A pool's processes would otherwise wait for ever after their parent was killed."""
    parent = parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _score_here(recording: Recording) -> Outcome:
    return _scoring(recording)


def _score(detector: Detector, keep_audio: bool, recording: Recording) -> Outcome:
    # Seeded, so that saving a file again gives none of its turns a second chance.
    sampler = Sampler(printable(os.path.realpath(str(recording.name)))) if keep_audio else None
    try:
        events = detector.score_blocks(recording.blocks(), printable(recording.name), sampler)
        return Outcome(recording, list(events))
    except InputError as error:
        return Outcome(recording, error=str(error))
