"""`angerline watch`"""

from typing import Annotated

import typer

from angerline.cli.live import LOCAL_SERVICE, AsJson, Key, Url, print_json, print_line


def watch(
    url: Url = LOCAL_SERVICE,
    key: Key = None,
    call_id: Annotated[list[str] | None, typer.Option(help="Only this call. Repeatable.")] = None,
    types: Annotated[
        list[str] | None,
        typer.Option("--type", help="Only this type, such as call.escalated. Repeatable."),
    ] = None,
    parameter: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Only calls with this parameter. Repeatable."),
    ] = None,
    after: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Start after the event with this id; 0 replays them all."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print a running service's events as they happen, until Ctrl+C.

    If the service restarts, the command reconnects and goes on.
    """
    import asyncio

    from angerline.client import Client

    show = print_json if as_json else print_line
    if not all("=" in pair for pair in parameter or ()):
        raise typer.BadParameter("write it as NAME=VALUE", param_hint="--parameter")
    parameters = dict(pair.split("=", 1) for pair in parameter or ())
    subscription = Client(url, key).subscribe(
        call_id=call_id or (), types=types or (), parameters=parameters, after=after
    )

    async def follow() -> None:
        async with subscription:
            typer.echo("Watching for events. Press Ctrl+C to stop.", err=True)
            async for event in subscription:
                show(event)

    asyncio.run(follow())
