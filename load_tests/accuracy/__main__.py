"""Measure accuracy, and write the figures into docs/model-card.md."""

import argparse
from pathlib import Path

from load_tests.accuracy import adapting, calls, false_alarms, held_out, review_loop, turns
from load_tests.page import PAGE, with_block

CARD = PAGE.with_name("model-card.md")
PARTS = (
    turns.unheard,
    turns.lines,
    calls.escalation,
    false_alarms.false_alarms,
    adapting.adapting,
    review_loop.review_loop,
)


def main() -> None:
    parser = argparse.ArgumentParser("python -m load_tests.accuracy", description=__doc__)
    parser.add_argument("corpora", type=Path, help="holds a folder for each corpus")
    trials = held_out.train_all(parser.parse_args().corpora)
    for part in PARTS:
        write(part.__name__, part(trials))


def write(name: str, figures: str | dict[str, str]) -> None:
    """A part gives its own block, or several by name."""
    for block, text in (figures if isinstance(figures, dict) else {name: figures}).items():
        CARD.write_text(with_block(CARD.read_text(), block, text))


if __name__ == "__main__":
    main()
