"""`angerline demo`"""

import socket
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from angerline.cli.live import Speed, print_line
from angerline.cli.model_options import ModelFile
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
    from angerline.sample_call import calm_call, escalating_call

    typer.echo("Starting the service. The first start compiles its kernels, which takes a while.")
    url = _start_service(model)
    typer.echo(f"The dashboard is at {url}/\n")
    if files:
        for path, samples in each_recording(files, channel, None, SAMPLE_RATE):
            name = "".join(filter(str.isprintable, path.name))[-100:]
            _play(url, {name: samples}, speed)
    else:
        typer.echo("These two calls are synthetic. For real speech: angerline demo FILE...\n")
        _play(url, {"synthetic-calm": calm_call(), "synthetic-angry": escalating_call()}, speed)
    if stay:
        typer.echo(f"\nStill serving {url}/. Press Ctrl+C to stop.")
        threading.Event().wait()


def _start_service(model: Path | None) -> str:
    """Run it on a thread that ends with the demo, and return its address once it answers."""
    import httpx

    from angerline.service.server import serve
    from angerline.service.settings import Settings

    # This skips the ANGERLINE_* variables: a demo must not reach a deployment's Redis or webhooks.
    settings = Settings.model_construct(port=_free_port(), model=model, log_level="error")
    service: Future[None] = Future()

    def run() -> None:
        try:
            serve(settings)
        except Exception as error:
            service.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    url = f"http://{HOST}:{settings.port}"
    with httpx.Client(trust_env=False) as web:
        while not service.done():
            with suppress(httpx.TransportError):
                web.get(f"{url}/ready")
                return url
            time.sleep(0.1)
    raise service.exception() or AssertionError


def _free_port() -> int:
    with suppress(OSError), socket.create_server((HOST, USUAL_PORT)):
        return USUAL_PORT
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def _play(url: str, calls: dict[str, Samples], speed: float) -> None:
    import asyncio

    from angerline.client.platforms import Twilio
    from angerline.client.simulator import simulate

    async def all_at_once() -> None:
        await asyncio.gather(
            *(simulate(url, Twilio(name), calls[name], print_line, speed=speed) for name in calls)
        )

    asyncio.run(all_at_once())
