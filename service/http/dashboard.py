"""Serves the dashboard's files and its sample call. None of them needs a key."""

import io
import mimetypes
from functools import cache
from pathlib import Path

import soundfile
from fastapi import FastAPI, Response
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

from angerline.demo.sample_call import escalating_call
from angerline.features.audio.codecs import SAMPLE_RATE

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; media-src blob:; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # so that an upgrade cannot leave old and new scripts mixed
}


class PageFiles(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response


@cache
def _sample_wav() -> bytes:
    wav = io.BytesIO()
    soundfile.write(wav, escalating_call(), SAMPLE_RATE, "PCM_16", format="WAV")
    return wav.getvalue()


def sample_call() -> Response:  # not async, so that it is synthesised off the event loop
    """A synthetic call: three calm turns, then three angry ones."""
    return Response(_sample_wav(), media_type="audio/wav")


def add_dashboard(app: FastAPI) -> None:
    """Call it last, since it takes every path that is left."""
    mimetypes.add_type("text/javascript", ".js")  # Windows may say otherwise, which blocks modules
    app.add_api_route("/sample-call.wav", sample_call, response_class=Response)
    app.mount("/", PageFiles(directory=Path(__file__).parents[1] / "dashboard", html=True))
