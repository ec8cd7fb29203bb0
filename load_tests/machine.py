"""Which core a process runs on, and what it has used. Linux only."""

import os
import platform
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import psutil

_CORES = os.sched_getaffinity(0)


class Usage(NamedTuple):
    at: float
    cpu_s: float
    memory_mb: float


def usage(pids: Sequence[int]) -> Usage:
    # The scheduler counts nanoseconds, where psutil's times count ticks of 10 ms.
    threads = [path for pid in pids for path in Path(f"/proc/{pid}/task").glob("*/schedstat")]
    cpu_s = sum(int(path.read_text().split()[0]) for path in threads) / 1e9
    memory = sum(psutil.Process(pid).memory_info().rss for pid in pids)
    return Usage(time.monotonic(), cpu_s, memory / 1e6)


def reserve_a_core() -> None:
    """Keep this process and its children off the core that `on_reserved_core` gives."""
    os.sched_setaffinity(0, sorted(_CORES)[:-1] or _CORES)


@contextmanager
def on_reserved_core() -> Iterator[None]:
    """Processes that are started meanwhile stay there."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [max(_CORES)])
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def describe() -> str:
    cpu = Path("/proc/cpuinfo").read_text()
    name, mhz = (re.search(rf"{field}\s*: (.*)", cpu) for field in ("model name", "cpu MHz"))
    traits = [
        f"{len(_CORES)} {'virtual ' * ('hypervisor' in cpu)}cores",
        name[1] if name else platform.machine(),
        *([f"{float(mhz[1]) / 1000:.1f} GHz"] if mhz else []),
        *(["AVX-512"] if "avx512f" in cpu else []),
        f"Linux {platform.release().partition('-')[0]}",
        f"Python {platform.python_version()}",
        *(f"{name} {version(name)}" for name in ("numba", "uvicorn", "picows")),
    ]
    return ", ".join(traits) + "."
