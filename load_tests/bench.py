"""What the parts of the benchmark share: the speech, the detector and a server on its own core."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

from angerline.detector import Detector
from load_tests.machine import on_reserved_core
from load_tests.servers import Server, running_server
from load_tests.traffic.scripts import Listener, Script, rehearse
from load_tests.traffic.speech import Speech

USUAL_CALLS = 450
CALL_S = 10  # which leaves eight once every call has arrived
SCRIPTS = 41  # prime, so that taking turns among nodes gives each of them every script

Running = TypeVar("Running")


class Bench:
    def __init__(self, corpora: Path) -> None:
        self.speech = Speech(corpora)
        self.detector = Detector()

    def scripts(
        self, platform: str = "native", new_call: Callable[[str], Listener] | None = None
    ) -> list[Script]:
        new_call = new_call or self.detector.call
        return [
            rehearse(self.speech.call(CALL_S, CALL_S * number), new_call("rehearsal"), platform)
            for number in range(SCRIPTS)
        ]


@contextmanager
def alone_on_a_core(server: AbstractContextManager[Running]) -> Iterator[Running]:
    with ExitStack() as stack:
        with on_reserved_core():
            running = stack.enter_context(server)
        yield running


def service(**settings: object) -> AbstractContextManager[Server]:
    return alone_on_a_core(running_server(**settings))
