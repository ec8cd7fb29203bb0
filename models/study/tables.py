"""The study's results as Markdown, with the papers' own figures to set beside them."""

import re
from dataclasses import dataclass

# By row name. Section 8 and Table 1.2 of the first paper; section 5 and Table 3 of the second.
_PAPERS: dict[str, dict[str, float]] = {
    "pitch": {"en": 72.9, "de": 67.7},
    "loudness": {"en": 71.2, "de": 68.3},
    "mfcc": {"en": 68.4, "de": 68.6},
    "spectrals": {"en": 69.1, "de": 68.4},
    "formants": {"en": 67.8, "de": 68.4},
    "intensity": {"en": 73.5, "de": 68.5},
    "other": {"en": 67.2, "de": 56.2},
    "Best macro-F1": {"en": 78.2, "de": 74.7},
    "Best count": {"en": 264, "de": 231},
    "Smallest count within one point": {"en": 66, "de": 165},
    "Monolingual": {"en": 77.0, "de": 77.2},
    "Monolingual, unified features": {"en": 78.8, "de": 77.0},
    "Cross-lingual": {"en": 71.7, "de": 65.2},
    "Cross-lingual, unified features": {"en": 70.0, "de": 68.0},
    "Joint, ranked jointly": {"en": 73.2, "de": 77.7},
}

Cell = str | int | float


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[Cell]]
    beside_papers: bool = False  # for a table with a column for each language

    def markdown(self) -> str:
        lines = [list(map(_text, self.header)), ["---"] * len(self.header)]
        for row in self.rows:
            theirs = _PAPERS.get(str(row[0]), {}) if self.beside_papers else {}
            lines.append(
                [
                    _text(cell) + (f" ({theirs[column]})" if column in theirs else "")
                    for column, cell in zip(self.header, row, strict=True)
                ]
            )
        has_brackets = self.beside_papers and {"en", "de"} & set(self.header)
        note = "In brackets: the papers' figure, on their own corpora.\n\n" if has_brackets else ""
        body = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        return f"### {_text(self.title)}\n\n{note}{body}"


def _text(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:.1f}"
    return re.sub(r"[\\|<&*`\[]", r"\\\g<0>", " ".join(str(cell).split()))
