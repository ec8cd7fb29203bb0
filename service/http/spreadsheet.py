"""Calls and reports as CSV, in which nothing that a platform sent can run as a formula."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, tzinfo

from angerline.events import CallSummary
from angerline.service.history.reading import StoredCall
from angerline.service.history.reports import Anger, PromptReport, Trend
from angerline.text import spreadsheet_text

BYTE_ORDER_MARK = "\ufeff"  # without it, Excel garbles every letter that is not ASCII

CALL_COLUMNS = (
    *("started_at", "call_id", "platform", "status", "reason"),
    *CallSummary.model_fields,
    "parameters",
)
PROMPT_COLUMNS = ("rank", "prompt", *Anger.model_fields, "calls_ended")
PERIOD_COLUMNS = ("date", "calls", "calls_escalated", *Anger.model_fields)


def of_calls(calls: Iterable[StoredCall], zone: tzinfo, header: bool) -> str:
    rows = (
        vars(call)
        | vars(call.summary)
        | {
            "started_at": call.started_at.astimezone(zone),
            "parameters": json.dumps(call.parameters, ensure_ascii=False),
        }
        for call in calls
    )
    return _csv(CALL_COLUMNS, rows, header)


def of_prompts(report: PromptReport) -> str:
    return _csv(
        PROMPT_COLUMNS, (vars(row) for row in [*report.prompts, report.without_prompt] if row)
    )


def of_trend(trend: Trend) -> str:
    return _csv(PERIOD_COLUMNS, map(vars, trend.periods))


def _csv(columns: Sequence[str], rows: Iterable[Mapping[str, object]], header: bool = True) -> str:
    text = io.StringIO()
    # Text is quoted, so that it stays in one cell where a spreadsheet also splits at semicolons.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    if header:
        text.write(f"{BYTE_ORDER_MARK}{','.join(columns)}\r\n")
    writer.writerows([_cell(row[name]) for name in columns] for row in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    match value:
        case str():
            return spreadsheet_text(value)
        case bool():
            return str(value).lower()
        case datetime():
            return value.isoformat()
    return value
