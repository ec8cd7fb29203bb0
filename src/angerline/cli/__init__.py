"""The `angerline` command. Each subcommand imports its heavy libraries only when it runs."""

import sys

import typer

from angerline.cli import serve
from angerline.errors import InputError

app = typer.Typer(
    help="Real-time anger detection for IVR telephone calls.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command(context_settings=serve.PASS_FLAGS_THROUGH, add_help_option=False)(serve.serve)


def main() -> None:
    try:
        app()
    except InputError as error:
        sys.exit(f"error: {error}")
