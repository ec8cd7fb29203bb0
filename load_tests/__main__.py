"""Measure the service, and write the figures into docs/performance.md."""

import argparse
import resource
import sys
from importlib import import_module
from pathlib import Path

from angerline.errors import InputError
from load_tests import machine
from load_tests.bench import Bench
from load_tests.page import PAGE, with_block

BENCHMARKS = (
    *("extraction", "capacity", "workers", "neighbours", "subscribers"),
    *("interfaces", "commands", "siprec"),
)
PARTS = {
    **{name: f"load_tests.benchmarks.{name}" for name in BENCHMARKS},
    **{name: f"load_tests.history.{name}" for name in ("sqlite", "postgresql")},
    "drills": "load_tests.drills.faults",
    "webhooks": "load_tests.drills.webhooks",
    "memory": "load_tests.drills.memory",
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m load_tests", description=__doc__)
    parser.add_argument("corpora", type=Path, help="holds a folder for each corpus of speech")
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(PARTS)}; all by default")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")

    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    machine.reserve_a_core()
    bench = Bench(arguments.corpora)
    for name in arguments.parts or PARTS:
        print(f"\n{name}", flush=True)
        # Imported one at a time, since only some need the peers to be installed.
        figures = import_module(PARTS[name]).run(bench)
        page = with_block(PAGE.read_text(), name, figures)
        PAGE.write_text(with_block(page, "machine", machine.describe()))


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(f"error: {error}")
