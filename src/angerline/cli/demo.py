"""`angerline demo`"""

import signal
import socket
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated

import typer

from angerline.cli.live import Speed, print_line
from angerline.cli.options.model import ModelFile
from angerline.cli.options.recordings import Channel, each_recording
from angerline.cli.output import printable
from angerline.features.audio.codecs import Samples

HOST = "127.0.0.1"
USUAL_PORT = 8000
PAST_CALLS, PAST = 1000, timedelta(days=28)
PROMPTS = {  # what each turn of a synthetic call answers
    "synthetic-calm": ["welcome", "main_menu", "confirm_account", "anything_else"],
    "synthetic-angry": ["welcome", "main_menu", "ask_account", *["repeat_account"] * 3],
}


def demo(
    context: typer.Context,
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[FILE]...", help="Recordings to play.", show_default="two synthetic calls"
        ),
    ] = None,
    stay: Annotated[
        bool, typer.Option("--stay", help="Keep the service and its dashboard up afterwards.")
    ] = False,
    speed: Speed = 1,
    channel: Channel = None,
    model: ModelFile = None,
) -> None:
    """Start a local service, play calls into it as Twilio would, and show their events."""
    from angerline.service.server import serve
    from angerline.service.settings import Settings

    folder = context.with_resource(tempfile.TemporaryDirectory())
    # This skips the ANGERLINE_* variables: a demo must not reach a deployment's Redis or history.
    settings = Settings.model_construct(
        port=_free_port(), model=model, data_dir=Path(folder), drain_s=0, log_level="error"
    )
    url = f"http://{HOST}:{settings.port}"
    failures: list[Exception] = []

    def present() -> None:
        try:
            _wait_for(url)
            typer.echo(f"The dashboard is at {url}/\n")
            for calls in _programme(files, channel):
                _play(url, calls, speed, {} if files else PROMPTS)
            if stay:
                typer.echo(f"\nStill serving {url}/. Press Ctrl+C to stop.")
                return
        except Exception as error:
            failures.append(error)
        signal.raise_signal(signal.SIGINT)

    typer.echo("Starting the service. The first start compiles its kernels, which takes a while.")
    if not files:
        _make_up_a_history(Path(folder))
    threading.Thread(target=present, daemon=True).start()
    serve(settings)  # on the main thread, which gets the signal that stops it
    if failures:
        raise failures[0]


def _make_up_a_history(folder: Path) -> None:
    from angerline.demo.past_calls import past_calls
    from angerline.service.history.database import Database
    from angerline.service.history.saving import save_calls

    with Database.open(folder) as history:
        save_calls(history, list(past_calls(PAST_CALLS, datetime.now(UTC) - PAST, PAST)))


def _programme(files: list[Path] | None, channel: int | None) -> Iterator[dict[str, Samples]]:
    """Groups of calls, by id, to play side by side."""
    from angerline.demo.sample_call import calm_call, escalating_call

    if not files:
        typer.echo("These two calls are synthetic. For real speech: angerline demo FILE...")
        typer.echo(f"The history has {PAST_CALLS:,} made-up calls, and is deleted at the end.\n")
        yield {"synthetic-calm": calm_call(), "synthetic-angry": escalating_call()}
        return
    for path, samples in each_recording(files, channel, None, None):
        yield {printable(path.name)[-100:]: samples}


def _wait_for(url: str) -> None:
    import httpx

    with httpx.Client(trust_env=False) as web:
        while True:
            with suppress(httpx.TransportError):
                web.get(f"{url}/ready")
                return
            time.sleep(0.1)


def _free_port() -> int:
    with suppress(OSError), socket.create_server((HOST, USUAL_PORT)):
        return USUAL_PORT
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def _play(url: str, calls: dict[str, Samples], speed: float, prompts: dict[str, list[str]]) -> None:
    import asyncio

    from angerline.client import Client, ServiceError
    from angerline.client.platform_simulator import simulate
    from angerline.client.platforms import Twilio
    from angerline.events import Event, EventsMissed

    async def name_prompt(call_id: str, prompt: str) -> None:
        with suppress(ServiceError):  # at full speed, the call may be over by now
            await Client(url).set_prompt(call_id, prompt)

    async def play(call_id: str) -> None:
        """Like a dialogue manager, it names the next prompt when the caller has answered one."""
        upcoming, requests = iter(prompts.get(call_id, ())), []

        def on_event(event: Event | EventsMissed) -> None:
            print_line(event)
            if event.type in ("call.started", "turn.scored") and (prompt := next(upcoming, None)):
                requests.append(asyncio.create_task(name_prompt(call_id, prompt)))

        await simulate(url, Twilio(call_id), calls[call_id], on_event, speed=speed)
        await asyncio.gather(*requests)

    async def all_at_once() -> None:
        await asyncio.gather(*map(play, calls))

    try:
        asyncio.run(all_at_once())
    except ServiceError as error:
        raise typer.Abort if error.retryable else error from None  # Ctrl+C stopped the service
