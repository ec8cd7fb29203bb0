"""`angerline stream`"""

from pathlib import Path
from typing import Annotated, Literal, get_args

import typer

from angerline.cli.live import LOCAL_SERVICE, AsJson, Key, Speed, Url, print_json, print_line
from angerline.cli.options.recordings import Channel, RawEncoding, RawRate, read_recording
from angerline.errors import InputError

PlatformName = Literal[
    "native",
    "twilio",
    "signalwire",
    "telnyx",
    "plivo",
    "exotel",
    "azure",
    "vonage",
    "jambonz",
    "freeswitch",
    "asterisk",
    "genesys",
    "audiosocket",
]


def stream(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A recording of the caller.", show_default=False)
    ],
    platform: Annotated[
        PlatformName,
        typer.Option(
            "--as",
            metavar="PLATFORM",
            case_sensitive=False,
            help=f"Whose protocol to speak: {', '.join(get_args(PlatformName))}.",
        ),
    ] = "native",
    url: Url = LOCAL_SERVICE,
    key: Key = None,
    secret: Annotated[
        str | None,
        typer.Option(
            envvar="ANGERLINE_SECRET",
            help="Sign the handshake with this Twilio auth token or Genesys client secret.",
        ),
    ] = None,
    call_id: Annotated[
        str | None, typer.Option(help="The call's id.", show_default="random")
    ] = None,
    speed: Speed = 1,
    as_json: AsJson = False,
    audiosocket_port: Annotated[
        int | None,
        typer.Option(
            min=1, max=65535, envvar="ANGERLINE_AUDIOSOCKET_PORT", help="For --as audiosocket."
        ),
    ] = None,
    channel: Channel = None,
    encoding: RawEncoding = None,
    rate: RawRate = None,
) -> None:
    """Play a recording into a running service as an IVR platform would, and print its events."""
    import asyncio
    from uuid import uuid4

    from angerline.client.platform_simulator import simulate
    from angerline.client.platforms import PLATFORMS

    if platform == "audiosocket" and not audiosocket_port:
        raise InputError("--as audiosocket needs the service's --audiosocket-port")
    samples = read_recording(file, channel, encoding, rate)
    caller = PLATFORMS[platform](call_id or str(uuid4()), key, secret)
    show = print_json if as_json else print_line
    asyncio.run(
        simulate(url, caller, samples, show, speed=speed, audiosocket_port=audiosocket_port)
    )
