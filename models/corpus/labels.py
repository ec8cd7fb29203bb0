"""From raters' labels to two classes.

Each label has a grade from 0 (calm) to 1 (angry), or none if it marks a garbage turn.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Literal

from angerline.errors import InputError

Merge = Literal["majority", "mean"]
Verdict = Literal["angry", "calm", "garbage", "undecided"]
Grades = Mapping[str, float | None]

_LABELS_BY_GRADE = {
    1.0: "anger, angry, clear anger, clear rage, rage, very angry, hot anger, yes, true",
    0.75: "annoyed, slightly angry, cold anger",
    0.5: "not sure, unsure",
    0.0: "calm, neutral, not angry, non angry, nonangry, no anger, non anger, no, false, "
    "happiness, happy, joy, sadness, sad, fear, fearful, anxiety, disgust, disgusted, "
    "boredom, bored, surprise, surprised",
    None: "garbage, non applicable, not applicable, n/a, noise, skip",
}
GRADES: Grades = {
    label: grade for grade, labels in _LABELS_BY_GRADE.items() for label in labels.split(", ")
}


def normalise(label: str) -> str:
    """One spelling for "Not_Angry" and "not-angry", and for "1", "1.0" and "1,0"."""
    label = label.strip().casefold()
    if re.fullmatch(r"[-+]?\d*[.,]?\d+", label):
        return f"{float(label.replace(',', '.')):g}"
    return re.sub(r"[\s_-]+", " ", label)


def with_label_map(label_map: Mapping[str, str]) -> Grades:
    """The built-in grades, with the user's labels mapped to a known label or to a grade."""
    grades = dict(GRADES)
    for label, meaning in label_map.items():
        try:
            grades[normalise(label)] = grade_of(normalise(meaning), GRADES)
        except InputError:
            raise InputError(
                f"cannot map {label!r} to {meaning!r}; use angry, calm, garbage or a grade in 0..1"
            ) from None
    return grades


def grade_of(label: str, grades: Grades) -> float | None:
    if label in grades:
        return grades[label]
    if re.fullmatch(r"1|0(\.\d+)?", label):
        return float(label)
    raise InputError(
        f"unknown label {label!r}; say what it means with --label {label + '=angry'!r} "
        "(or calm, garbage, or a grade in 0..1)"
    )


def verdict_of(grade: float | None) -> Verdict:
    if grade is None:
        return "garbage"
    if abs(grade - 0.5) < 1e-9:
        return "undecided"
    return "angry" if grade > 0.5 else "calm"


def merge_votes(votes: Sequence[float | None], merge: Merge) -> Verdict:
    """The class that more than half of the raters chose, or the class of their mean grade."""
    verdict, count = Counter(map(verdict_of, votes)).most_common(1)[0]
    majority = verdict if 2 * count > len(votes) else "undecided"
    if merge == "majority" or majority == "garbage":
        return majority
    graded = [grade for grade in votes if grade is not None]
    return verdict_of(sum(graded) / len(graded))


def davies_fleiss_kappa(turns: Iterable[Mapping[str, str]]) -> float | None:
    """Agreement beyond chance (Davies and Fleiss, 1982), from each turn's class by rater.

    Observed and chance agreement are those of Cohen's kappa, pooled over all pairs of raters.
    Chance follows each rater's own habits. A pair counts for as many turns as both rated.
    """
    habits: dict[str, Counter[str]] = {}
    shared: Counter[tuple[str, str]] = Counter()
    agreed = 0
    for votes in turns:
        if len(votes) < 2:
            continue
        for rater, vote in votes.items():
            habits.setdefault(rater, Counter())[vote] += 1
        for one, other in combinations(sorted(votes), 2):
            shared[one, other] += 1
            agreed += votes[one] == votes[other]
    by_chance = sum(
        count * _chance_agreement(habits[one], habits[other])
        for (one, other), count in shared.items()
    )
    if by_chance == shared.total():  # a single rater, or a single class
        return None
    return (agreed - by_chance) / (shared.total() - by_chance)


def _chance_agreement(one: Counter[str], other: Counter[str]) -> float:
    return sum(count * other[vote] for vote, count in one.items()) / (one.total() * other.total())
