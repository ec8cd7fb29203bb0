"""The `angerline` command. Each subcommand imports its heavy libraries only when it runs."""

import sys

import typer

from angerline.errors import InputError

app = typer.Typer(
    help="Real-time anger detection for IVR telephone calls.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def main() -> None:
    try:
        app()
    except InputError as error:
        sys.exit(f"error: {error}")
