"""The arguments of every command that reads a batch of recordings, and the walk through them."""

import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from angerline.cli.output import note, report, warn
from angerline.errors import InputError
from angerline.features.audio.codecs import Encoding, Samples

if TYPE_CHECKING:
    from angerline.features.audio.files import Recording

MAX_SECONDS = 4 * 3600

Files = Annotated[
    list[Path],
    typer.Argument(
        help="Recordings of up to four hours, in any usual format, or folders of them.",
        show_default=False,
    ),
]
Channel = Annotated[
    int | None, typer.Option(min=0, help="The caller's channel, counted from 0, where they differ.")
]
RawEncoding = Annotated[
    Encoding | None,
    typer.Option(help="For audio that has no header, and no extension such as .ulaw or .sln."),
]
RawRate = Annotated[
    int | None, typer.Option(help="Samples a second, for such audio.", show_default="8000")
]

Item = TypeVar("Item")


def find_files(sources: list[Path]) -> list[Path]:
    """The files, and the recordings in the folders. Says what was passed over."""
    from angerline.features.audio.folders import Listing

    listing = Listing()
    for source in sources:
        listing.add(source)
    if others := listing.passed_over:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in others.most_common())
        note(f"passed over {others.total():,} that cannot be recordings: {kinds}")
    if not listing.recordings:
        raise InputError(f"{' and '.join(map(str, sources))} holds no recordings")
    return listing.recordings


def describe(
    path: Path, channel: int | None, encoding: Encoding | None, rate: int | None
) -> "Recording":
    from angerline.features.audio.files import Recording

    return Recording(path, None, channel, encoding, rate, MAX_SECONDS)


def with_progress(items: Iterable[Item], total: int, prints: bool) -> Iterable[Item]:
    """Shows a bar on a terminal, unless the command `prints` there, which is progress enough."""
    from tqdm import tqdm

    hidden = (prints and sys.stdout.isatty()) or not sys.stderr.isatty()
    bar: Iterable[Item] = tqdm(
        items, total=total, unit="file", delay=1, leave=False, disable=hidden
    )
    return bar


def read_recording(
    path: Path, channel: int | None, encoding: Encoding | None, rate: int | None
) -> Samples:
    return _heeding(describe(path, channel, encoding, rate), lambda recording: recording.read())


def each_result(
    work: "Callable[[Recording], Item]",
    files: list[Path],
    channel: int | None,
    encoding: Encoding | None,
    rate: int | None,
) -> Iterator[tuple[Path, Item]]:
    """Do `work` on each recording. Those that cannot be read are reported, and passed by."""
    paths = find_files(files)
    for path in with_progress(paths, len(paths), prints=True):
        try:
            result = _heeding(describe(path, channel, encoding, rate), work)
        except InputError as error:
            report(error)
        else:
            yield path, result


def each_recording(
    files: list[Path],
    channel: int | None,
    encoding: Encoding | None,
    rate: int | None,
) -> Iterator[tuple[Path, Samples]]:
    return each_result(lambda recording: recording.read(), files, channel, encoding, rate)


def _heeding(recording: "Recording", work: "Callable[[Recording], Item]") -> Item:
    result = work(recording)
    for warning in recording.warnings:
        warn(warning)
    return result
