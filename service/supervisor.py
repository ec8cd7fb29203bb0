"""Several workers on one node.

They are forked once the model is loaded, so they start at once and share its memory and `Stats`.
"""

import logging
import multiprocessing
import signal
import socket
import time
from collections.abc import Callable, Sequence
from multiprocessing.process import BaseProcess

logger = logging.getLogger(__name__)

CHECK_S = 0.2
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def supervise(
    run_worker: Callable[[int], None], count: int, listeners: Sequence[socket.socket]
) -> None:
    """Keep `count` workers running until a signal comes, then let each of them drain."""
    signals: list[int] = []
    for number in STOP_SIGNALS:
        signal.signal(number, lambda number, _: signals.append(number))

    def child(index: int) -> None:
        for number in STOP_SIGNALS:  # until its server takes them over, it has nothing to drain
            signal.signal(number, signal.SIG_DFL)
        run_worker(index)

    def start(index: int) -> BaseProcess:
        process = multiprocessing.get_context("fork").Process(target=child, args=(index,))
        process.start()
        return process

    workers = [start(index) for index in range(count)]
    while True:
        time.sleep(CHECK_S)
        if signals:
            break
        for index, process in enumerate(workers):
            if not process.is_alive():
                logger.error("a worker died; starting another", extra={"status": process.exitcode})
                workers[index] = start(index)

    for listener in listeners:  # or connections would queue for a worker that has finished
        listener.close()
    for process in workers:
        process.terminate()
    for process in workers:
        process.join()
