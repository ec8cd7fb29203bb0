"""An evaluation in sentences and in plain tables."""

from collections.abc import Iterator, Mapping, Sequence

from angerline.models.evaluation.comparison import Change, Comparison
from angerline.models.evaluation.figures import Against, Evaluation

Row = tuple[str, ...]

_TURNS = {
    "macro_f1": "Macro-F1",
    "anger_found": "Anger found, %",
    "false_alarms": "False alarms, %",
}
_CALLS = {"anger_found": "Angry calls escalated, %", "false_alarms": "Calm calls escalated, %"}
_FEW_TURNS = 30  # of a class: a share of so few may be 15 points off


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}"


def count(turns: float | None) -> str:
    return "-" if turns is None else f"{turns:.{int(0 < turns < 9.95)}f}"


def verdict(evaluation: Evaluation) -> list[str]:
    """What someone who reads nothing else should know."""
    return list(_sentences(evaluation))


def headline(evaluation: Evaluation) -> str:
    """The verdict and the main figures, for a terminal."""
    overall = evaluation.overall
    interval = " to ".join(map(percent, overall.macro_f1_interval or ()))
    lines = {
        "Macro-F1": percent(overall.macro_f1) + (interval and f" ({interval} over speakers)"),
        "Majority baseline": percent(overall.majority_macro_f1),
        "Anger found, %": percent(overall.anger_found),
        "False alarms, %": percent(overall.false_alarms),
        "Turns not scored": evaluation.unscored_turns,
    }
    parts = ["\n".join(f"{name:<19}{value}" for name, value in lines.items())]
    if against := evaluation.against:
        parts.append(table(("", "Other", "This"), changes(against)))
    return "\n\n".join([*parts, "\n".join(verdict(evaluation))])


def changes(against: Against) -> list[Row]:
    return rows(against.turns) + rows(against.calls, _CALLS)


def rows(comparison: Comparison, names: Mapping[str, str] = _TURNS) -> list[Row]:
    """Each figure's name, its value before and after, and the difference."""
    return [
        (names[key], percent(change.before), percent(change.after), _difference(change))
        for key, change in comparison.items()
        if key in names
    ]


def table(header: tuple[str, str, str], body: Sequence[Row]) -> str:
    lines = [(*header, "Difference (95% interval)"), *body]
    name, before, after, _ = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(f"{a:<{name}}  {b:>{before}}  {c:>{after}}  {d}" for a, b, c, d in lines)


def _difference(change: Change) -> str:
    ends = " to ".join(f"{100 * end:+.1f}" for end in change.interval or ())
    return f"{100 * (change.after - change.before):+.1f} ({ends or 'too few speakers to tell'})"


def _sentences(evaluation: Evaluation) -> Iterator[str]:
    overall = evaluation.overall
    does = []
    if overall.anger_found is not None:
        does.append(f"finds {overall.anger_found:.0%} of angry turns")
    if overall.false_alarms is not None:
        does.append(f"raises a false alarm on {overall.false_alarms:.1%} of calm turns")
    yield f"The model {', and '.join(does)}."

    in_use = next(one for one in evaluation.thresholds if one.false_alarm_rate is None)
    if overall.macro_f1 is not None:
        where = "of this traffic" if evaluation.sampled else "on a typical IVR line"
        yield (
            f"In 1,000 turns {where}, about {count(1000 * evaluation.base_rate)} are angry. "
            f"It would catch {count(in_use.found_per_1000)} of them, and flag "
            f"{count(in_use.false_alarms_per_1000)} calm turns as well."
        )
    if calls := evaluation.escalation:
        kinds = [kind for kind in ("angry", "calm") if calls[kind].calls]
        counts = [f"{calls[k].escalated} of {calls[k].calls} {k} calls" for k in kinds]
        if counts:
            yield f"It escalates {', and '.join(counts)}."
    if against := evaluation.against:
        yield _which_is_better(against)
    for name, one in evaluation.classes.items():
        if 0 < one.turns < _FEW_TURNS:
            yield f"Take this as rough: only {one.turns} of the turns are labelled {name}."


def _which_is_better(against: Against) -> str:
    figure, change = next(iter(against.turns.items()))  # macro-F1, unless a class is absent
    gain = -change.direction if figure == "false_alarms" else change.direction
    if not gain:
        return f"These turns cannot tell whether it is better or worse than {against.name}."
    alarms = against.turns.get("false_alarms")
    but = ", but raises more false alarms" if gain > 0 and alarms and alarms.direction > 0 else ""
    return f"It is {'better' if gain > 0 else 'worse'} than {against.name}{but}."
