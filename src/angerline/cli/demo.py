"""`angerline demo`"""

import signal
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from angerline.cli.live import Speed, print_line
from angerline.cli.model_options import ModelFile
from angerline.cli.output import printable
from angerline.cli.recordings import Channel, each_recording
from angerline.features.audio.codecs import SAMPLE_RATE, Samples

HOST = "127.0.0.1"
USUAL_PORT = 8000


def demo(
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

    # This skips the ANGERLINE_* variables: a demo must not reach a deployment's Redis or webhooks.
    settings = Settings.model_construct(
        port=_free_port(), model=model, drain_s=0, log_level="error"
    )
    url = f"http://{HOST}:{settings.port}"
    failures: list[Exception] = []

    def present() -> None:
        try:
            _wait_for(url)
            typer.echo(f"The dashboard is at {url}/\n")
            for calls in _programme(files, channel):
                _play(url, calls, speed)
            if stay:
                typer.echo(f"\nStill serving {url}/. Press Ctrl+C to stop.")
                return
        except Exception as error:
            failures.append(error)
        signal.raise_signal(signal.SIGINT)

    typer.echo("Starting the service. The first start compiles its kernels, which takes a while.")
    threading.Thread(target=present, daemon=True).start()
    serve(settings)  # on the main thread, which gets the signal that stops it
    if failures:
        raise failures[0]


def _programme(files: list[Path] | None, channel: int | None) -> Iterator[dict[str, Samples]]:
    """Groups of calls, by id, to play side by side."""
    from angerline.demo.sample_call import calm_call, escalating_call

    if not files:
        typer.echo("These two calls are synthetic. For real speech: angerline demo FILE...\n")
        yield {"synthetic-calm": calm_call(), "synthetic-angry": escalating_call()}
        return
    for path, samples in each_recording(files, channel, None, SAMPLE_RATE):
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


def _play(url: str, calls: dict[str, Samples], speed: float) -> None:
    import asyncio

    from angerline.client import ServiceError
    from angerline.client.platform_simulator import simulate
    from angerline.client.platforms import Twilio

    async def all_at_once() -> None:
        await asyncio.gather(
            *(simulate(url, Twilio(name), calls[name], print_line, speed=speed) for name in calls)
        )

    try:
        asyncio.run(all_at_once())
    except ServiceError as error:
        raise typer.Abort if error.retryable else error from None  # Ctrl+C stopped the service
