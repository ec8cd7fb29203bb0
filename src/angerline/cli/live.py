"""What the commands that talk to a running service share: their options, and printing events."""

from typing import TYPE_CHECKING, Annotated

import typer

from angerline.cli.output import printable

if TYPE_CHECKING:
    from angerline.client import EventsMissed
    from angerline.events import Event

LOCAL_SERVICE = "http://127.0.0.1:8000"
_BAR_CELLS = 10

Url = Annotated[str, typer.Option(envvar="ANGERLINE_URL", help="The service's address.")]
Key = Annotated[
    str | None, typer.Option(envvar="ANGERLINE_KEY", help="An API key, if the service has any.")
]
Speed = Annotated[
    float, typer.Option(min=0, help="How fast to play: 1 is real time, and 0 as fast as possible.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print events as JSON, one a line.")]


def print_json(event: "Event | EventsMissed") -> None:
    typer.echo(event.model_dump_json(exclude_none=True))


def print_line(event: "Event | EventsMissed") -> None:
    if event.type == "events.missed":
        typer.secho(printable(event.message), fg="yellow")
    else:
        clock = event.time.astimezone().strftime("%H:%M:%S")
        typer.echo(f"{clock}  {printable(event.call_id):<20}  {_describe(event)}")


def _describe(event: "Event") -> str:
    if event.type == "call.started":
        parameters = (f"{name}={value}" for name, value in event.parameters.items())
        verb = "resumed" if event.resumed else "started"
        withheld = [f"(withheld: {', '.join(event.withheld)})"] if event.withheld else []
        return printable(" ".join([f"{verb} on {event.platform}", *parameters, *withheld]))
    if event.type == "call.escalated":
        return typer.style(f"escalated, at level {event.level:.2f}", fg="red", bold=True)
    if event.type == "call.calmed":
        return typer.style(f"calmed, at level {event.level:.2f}", fg="green", bold=True)
    if event.type == "call.ended":
        angry, scored = event.summary.turns_angry, event.summary.turns_scored
        return f"ended ({printable(event.reason)}): {angry} of {scored} turns angry"

    turn = f"turn {event.turn:<3}{event.start_s:6.1f} to{event.end_s:6.1f} s"
    if event.type == "turn.skipped":
        return f"{turn}  skipped: {event.reason.replace('_', ' ')}"
    bar = ("#" * round(event.probability * _BAR_CELLS)).ljust(_BAR_CELLS, ".")
    verdict = typer.style("angry", fg="red") if event.angry else "calm"
    so_far = " so far" if event.type == "turn.interim" else ""
    prompt = f"  after {printable(event.prompt)}" if event.prompt else ""
    return f"{turn}  {bar} {event.probability:.2f} {verdict}{so_far}{prompt}"
