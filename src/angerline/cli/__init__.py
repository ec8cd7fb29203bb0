"""The `angerline` command. Each subcommand imports its heavy libraries only when it runs."""

import sys

import typer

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


def main() -> None:
    try:
        app()
    except InputError as error:
        sys.exit("error: " + "\n".join(map(printable, str(error).split("\n"))))
