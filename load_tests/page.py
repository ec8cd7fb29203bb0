"""The performance page. Each part rewrites the block between its own two comments."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"


def figure(value: float) -> str:
    """With no more digits than a second run would repeat."""
    if math.isinf(value):
        return "lost events"
    return f"{value:,.{0 if value >= 10 else 1 if value >= 1 else 2}f}"


def table(header: Sequence[str], rows: Iterable[Sequence[str | float]]) -> str:
    """Markdown, printed a row at a time, since each may take a while to measure."""
    lines = [_line(header), "|---" * len(header) + "|"]
    print(*lines, sep="\n")
    for row in rows:
        lines.append(_line(row))
        print(lines[-1], flush=True)
    return "\n".join(lines)


def _line(cells: Sequence[str | float]) -> str:
    texts = (
        cell if isinstance(cell, str) else f"{cell:,}" if isinstance(cell, int) else figure(cell)
        for cell in cells
    )
    return f"| {' | '.join(texts)} |"


def with_block(page: str, name: str, text: str) -> str:
    opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
    start, end = page.index(opening) + len(opening), page.index(closing)
    return f"{page[:start]}\n{text}\n{page[end:]}"
