"""An evaluation as one self-contained page."""

import io
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from angerline.models.evaluation import words
from angerline.models.evaluation.figures import Evaluation

_BLUE, _RED, _GREY = "#2563a8", "#c2410c", "#9aa3ad"
_PLOT_STYLE: dict[Any, Any] = {
    "axes.edgecolor": _GREY,
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "figure.constrained_layout.use": True,
    "font.size": 9,
    "grid.color": "#eceff2",
    "svg.hashsalt": "angerline",  # the same figures give the same file
}


def render(evaluation: Evaluation) -> str:
    pages = Environment(
        loader=PackageLoader("angerline.models.evaluation", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
    )
    pages.filters |= {"percent": words.percent, "count": words.count}
    with rc_context(_PLOT_STYLE):
        return pages.get_template("report.html").render(
            vars(evaluation),
            verdict=words.verdict(evaluation),
            changes=words.changes(evaluation.against) if evaluation.against else [],
            roc_plot=_roc_plot(evaluation) if evaluation.roc else None,
            reliability_plot=_reliability_plot(evaluation),
        )


def _roc_plot(evaluation: Evaluation) -> Markup:
    axes = _unit_square("Calm turns called angry", "Angry turns found")
    axes.plot(*zip(*evaluation.roc, strict=True), color=_BLUE, label="any threshold")
    in_use = [evaluation.overall.false_alarms or 0], [evaluation.overall.anger_found or 0]
    axes.plot(*in_use, "o", color=_RED, label="the threshold in use")
    axes.legend(loc="lower right", frameon=False)
    return _svg(axes)


def _reliability_plot(evaluation: Evaluation) -> Markup:
    axes = _unit_square("Stated probability", "Turns that were angry")
    bins = evaluation.reliability
    stated, seen = [one.probability for one in bins], [one.angry_share for one in bins]
    fullest = max(one.share_of_turns for one in bins)
    axes.plot(stated, seen, color=_BLUE, linewidth=1)
    areas = [10 + 250 * one.share_of_turns / fullest for one in bins]
    axes.scatter(stated, seen, areas, _BLUE, clip_on=False, zorder=3)
    return _svg(axes)


def _unit_square(x_label: str, y_label: str) -> Axes:
    limits = (-0.02, 1.02)
    axes = Figure((4.2, 3.8)).add_subplot(xlabel=x_label, ylabel=y_label, xlim=limits, ylim=limits)
    axes.plot([0, 1], [0, 1], "--", color=_GREY, linewidth=1)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return axes


def _svg(axes: Axes) -> Markup:
    file = io.StringIO()
    axes.figure.figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    drawing = file.getvalue()
    return Markup(drawing[drawing.index("<svg") :])
