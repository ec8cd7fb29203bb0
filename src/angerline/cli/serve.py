"""`angerline serve`. Its flags and their help come from the settings, which parse them."""

import typer

PASS_FLAGS_THROUGH = {"allow_extra_args": True, "ignore_unknown_options": True}


def serve(context: typer.Context) -> None:
    """Run the service."""
    from angerline.service.settings import read_settings

    settings = read_settings(context.args)

    from angerline.service import server

    server.serve(settings)
