"""The arguments of every command that reads a batch of recordings."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from angerline.cli.output import printable
from angerline.errors import InputError
from angerline.features.audio.codecs import Encoding, Samples

MAX_SECONDS = 4 * 3600

Files = Annotated[
    list[Path],
    typer.Argument(
        help="Recordings of up to four hours (WAV, FLAC, MP3, Ogg, AU or AIFF), or folders "
        "of them.",
        show_default=False,
    ),
]
Channel = Annotated[
    int | None, typer.Option(min=0, help="The caller's channel, counted from 0, where they differ.")
]
RawEncoding = Annotated[Encoding | None, typer.Option(help="For audio that has no header.")]
RawRate = Annotated[int, typer.Option(help="Samples a second, for audio that has no header.")]


def each_recording(
    files: list[Path], channel: int | None, encoding: Encoding | None, rate: int, fail: bool = True
) -> Iterator[tuple[Path, Samples]]:
    """Yield the files that can be read. Report the others, and `fail` after the last."""
    from tqdm import tqdm

    from angerline.features.audio.files import read_audio
    from angerline.models.corpus.layouts import recordings_in

    files = [file for source in files for file in recordings_in(source)]
    failed = False
    # Results that scroll down the terminal are progress enough.
    for path in tqdm(files, unit="file", delay=2, leave=False, disable=sys.stdout.isatty() or None):
        try:
            samples = read_audio(
                path, channel=channel, encoding=encoding, rate=rate, max_seconds=MAX_SECONDS
            )
        except InputError as error:
            failed = True
            tqdm.write(f"error: {printable(error)}", file=sys.stderr)
        else:
            yield path, samples
    if failed and fail:
        raise typer.Exit(1)
