"""The `angerline` command. Each subcommand imports its heavy libraries only when it runs."""

import sys
from typing import Annotated

import typer

import angerline
from angerline.cli import adapt, demo, evaluate, features, score, serve, stream, study, train, watch
from angerline.cli.output import printable
from angerline.errors import InputError

app = typer.Typer(
    help="Real-time anger detection for IVR telephone calls.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command(context_settings=serve.PASS_FLAGS_THROUGH, add_help_option=False)(serve.serve)
app.command()(demo.demo)
app.command()(score.score)
app.command()(stream.stream)
app.command()(watch.watch)
app.command()(features.features)
app.command()(train.train)
app.command()(adapt.adapt)
app.command()(evaluate.evaluate)
app.command()(study.study)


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
    try:
        app()
    except InputError as error:
        sys.exit("error: " + "\n".join(map(printable, str(error).split("\n"))))
