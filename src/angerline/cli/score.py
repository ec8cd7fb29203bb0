"""`angerline score`"""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from angerline.cli.options import recordings
from angerline.cli.options.history import DatabaseUrl, DataDir
from angerline.cli.options.model import BaseRate, EscalateAt, FalseAlarmRate, ModelFile
from angerline.cli.options.recordings import Channel, Files, RawEncoding, RawRate
from angerline.cli.output import note, report, warn
from angerline.errors import InputError
from angerline.models.sampling import DEFAULT_MEGABYTES, MOST_MEGABYTES
from angerline.text import printable

if TYPE_CHECKING:
    from angerline.batch.ranking import Row
    from angerline.batch.scoring import Outcome
    from angerline.events import Event


def score(
    context: typer.Context,
    files: Files,
    as_csv: Annotated[
        bool, typer.Option("--csv", help="Print a row for each call, the angriest first.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print events, one a line.")] = False,
    channel: Channel = None,
    encoding: RawEncoding = None,
    rate: RawRate = None,
    model: ModelFile = None,
    base_rate: BaseRate = None,
    false_alarm_rate: FalseAlarmRate = None,
    escalate_at: EscalateAt = 0.5,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, help="How many files to score at once.", show_default="every core"),
    ] = None,
    save: Annotated[
        bool, typer.Option("--save", help="Keep the calls in the history, each under its own date.")
    ] = False,
    table: Annotated[
        Path | None,
        typer.Option(
            "--details",
            metavar="TABLE",
            help="A CSV or .xlsx table that gives each file's channel and, for --save, its date, "
            "call_id and parameters.",
        ),
    ] = None,
    keep_audio: Annotated[
        bool,
        typer.Option(
            "--keep-audio",
            envvar="ANGERLINE_KEEP_AUDIO",
            help="For --save: keep the audio of a sample of turns, for people to label at /review.",
        ),
    ] = False,
    keep_audio_mb: Annotated[
        float,
        typer.Option(
            metavar="MB",
            envvar="ANGERLINE_KEEP_AUDIO_MB",
            help="How many megabytes all kept audio may take. Give the same as to the service.",
        ),
    ] = DEFAULT_MEGABYTES,
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
) -> None:
    """Find the angry callers in recordings, with no service running.

    Each file is one call. It is cut into turns at the caller's pauses, and each turn is scored.

    A file that cannot be read is reported, the rest are still scored, and the exit status is 1.
    """
    if as_csv and as_json:
        raise InputError("give --csv or --json, not both")
    for name in ("keep_audio", "keep_audio_mb", "data_dir", "database_url"):
        source = context.get_parameter_source(name)
        if not save and source and source.name == "COMMANDLINE":
            raise InputError(f"--{name.replace('_', '-')} has no effect without --save")
    if not 0 < keep_audio_mb <= MOST_MEGABYTES:
        raise InputError(f"--keep-audio-mb must be above 0, and at most {MOST_MEGABYTES}")
    audio_mb = keep_audio_mb if save and keep_audio else None
    paths = recordings.find_files(files)

    from angerline.batch.details import read_details
    from angerline.batch.ranking import ranked, row_of
    from angerline.batch.scoring import score_all
    from angerline.detector import Detector

    detector = Detector(
        model, base_rate=base_rate, false_alarm_rate=false_alarm_rate, escalate_at=escalate_at
    )
    details = read_details(table, paths, warn) if table else {}
    sides = {path: row.channel for path, row in details.items() if row.channel is not None}
    calls = (recordings.describe(path, sides.get(path, channel), encoding, rate) for path in paths)
    rows = []
    with ExitStack() as stack:
        if save:
            from angerline.batch.saving import saver

            keep = stack.enter_context(saver(data_dir, database_url, details, warn, audio_mb))
        scoring = score_all(detector, calls, _jobs(jobs, len(paths)), keep_audio=bool(audio_mb))
        outcomes = stack.enter_context(closing(scoring))
        for outcome in recordings.with_progress(outcomes, len(paths), prints=not as_csv):
            _show(outcome, as_csv, as_json)
            rows.append(row_of(outcome))
            if save and not outcome.error:
                keep(Path(str(outcome.recording.name)), outcome.events)
    if save:
        note(f"saved {sum(not row.error for row in rows):,} calls in the history")
    _conclude(ranked(rows), as_csv, as_json)


def _jobs(asked: int | None, files: int) -> int:
    if files == 1:
        return 1
    from joblib import cpu_count  # which knows a container's quota

    return min(asked or int(cpu_count()), files)


def _show(outcome: "Outcome", as_csv: bool, as_json: bool) -> None:
    if outcome.error:
        report(outcome.error)
        return
    for warning in outcome.recording.warnings:
        warn(warning)
    if as_json:
        typer.echo("\n".join(event.to_json() for event in outcome.events))
    elif not as_csv:
        typer.echo("\n".join([printable(outcome.recording.name), *_describe(outcome.events)]))


def _conclude(rows: "list[Row]", as_csv: bool, as_json: bool) -> None:
    from angerline.batch.ranking import short_table, totals, write_csv

    if as_csv:
        write_csv(rows, sys.stdout)
    # This is for a person, so it never goes into a pipe or a file.
    terminal = next((stream for stream in (sys.stdout, sys.stderr) if stream.isatty()), None)
    if terminal and len(rows) > 1 and not as_json:
        print("", *short_table(rows), totals(rows), sep="\n", file=terminal)


def _describe(events: "list[Event]") -> Iterator[str]:
    if not any(event.type.startswith("turn.") for event in events):
        yield "  no speech found"
    for event in events:
        if event.type == "turn.scored":
            verdict = typer.style("angry", fg="red", bold=True) if event.angry else "calm"
            outcome = f"{event.probability:.2f}  {verdict}"
        elif event.type == "turn.skipped":
            outcome = f"skipped: {event.reason.replace('_', ' ')}"
        else:
            if event.type in ("call.escalated", "call.calmed"):
                yield typer.style(f"  {event.type.replace('.', ' ')}", bold=True)
            continue
        yield f"  turn {event.turn:<3} {event.start_s:7.2f} to {event.end_s:7.2f} s  {outcome}"
