"""Writes recordings as other programs do."""

import shutil
import subprocess

import soundfile

from tests.support import require


def ffmpeg(path, sources, options=""):
    """Convert recordings, or 8 kHz samples, into `path`."""
    require(shutil.which("ffmpeg"), "needs ffmpeg")
    if not isinstance(sources, list):
        soundfile.write(source := path.with_name(".source.wav"), sources, 8000)
        sources = [source]
    inputs = [word for source in sources for word in ("-i", source)]
    subprocess.run(["ffmpeg", "-v", "error", "-y", *inputs, *options.split(), path], check=True)
    return path


def sox(path, samples, options=""):
    require(shutil.which("sox"), "needs sox")
    soundfile.write(source := path.with_name(".source.wav"), samples, 8000)
    subprocess.run(["sox", "-V1", "-R", source, *options.split(), path], check=True)
    return path
