"""The `angerline` command. Each subcommand imports its heavy libraries only when it runs."""

import io
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperOption

import angerline
from angerline.cli import (
    adapt,
    demo,
    evaluate,
    export,
    features,
    score,
    serve,
    siprec,
    stream,
    study,
    train,
    watch,
)
from angerline.cli.output import reported
from angerline.errors import InputError
from angerline.text import printable


class _Command(TyperCommand):
    """Drops no option in silence, and does not claim success after an error."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        """A switch takes no value, and Python's name for a list tells a user nothing."""
        for option in self.get_params(ctx):
            if isinstance(option, TyperOption) and option.metavar is None:
                if option.is_flag:
                    option.metavar = ""
                elif option.multiple:
                    option.metavar = option.opts[0].rpartition("-")[2].upper()
        super().format_help(ctx, formatter)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option in given:
            one_value = isinstance(option, TyperOption) and not (option.multiple or option.is_flag)
            if one_value and given.count(option) > 1:
                ctx.fail(f"{option.opts[0]} was given twice, and takes one value")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> None:
        reported.clear()
        super().invoke(ctx)
        if reported["error"]:
            raise typer.Exit(1)


app = typer.Typer(
    help="Real-time anger detection for IVR telephone calls.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command(context_settings=serve.PASS_FLAGS_THROUGH, add_help_option=False)(serve.serve)
for _command in (
    siprec.siprec,
    demo.demo,
    score.score,
    stream.stream,
    watch.watch,
    features.features,
    export.export,
    train.train,
    adapt.adapt,
    evaluate.evaluate,
    study.study,
):
    app.command(cls=_Command)(_command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"angerline {angerline.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, help="Show the version and exit."),
    ] = False,
) -> None:
    pass


def main() -> None:
    # Else a table that is sent to a file takes the locale's encoding, which may not fit its names.
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app()
    except InputError as error:
        sys.exit("error: " + "\n".join(map(printable, str(error).split("\n"))))
