"""The commands, from start to exit on one core."""

import csv
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

import soundfile

from angerline.features.audio.codecs import SAMPLE_RATE
from load_tests.bench import Bench, service
from load_tests.machine import on_reserved_core
from load_tests.page import table
from load_tests.servers import ANGERLINE, environment

RECORDINGS_S = {"3 s": 3, "6 minutes": 360, "an hour": 3600}
CORPUS_CLIPS = (100, 1000)


def run(bench: Bench) -> str:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        return table(["Command", "Input", "Seconds"], _rows(bench))


def _rows(bench: Bench) -> Iterator[tuple[str, str, float]]:
    yield "`--help`", "", _seconds("--help")
    for name, seconds in RECORDINGS_S.items():
        audio = bench.speech.call(seconds) if seconds > 10 else bench.speech.unbroken(seconds)
        soundfile.write(f"{name}.wav", audio.clip(-1, 1), SAMPLE_RATE, "ULAW")
    for command in ("score", "features"):
        for name in RECORDINGS_S:
            yield f"`{command}`", name, _seconds(command, f"{name}.wav")

    for command, *flags in (["evaluate"], ["train", "--output", "model.json"]):
        for count in CORPUS_CLIPS:
            _write_manifest(bench.speech.rows[:: len(bench.speech.rows) // count][:count])
            yield f"`{command}`", f"{count:,} clips", _seconds(command, "manifest.csv", *flags)

    yield "`serve`, until it is ready", "kernels cached", _start_s()
    with patch.dict(os.environ, NUMBA_CACHE_DIR="empty"):
        yield "`serve`, until it is ready", "first start", _start_s()


def _write_manifest(rows: list[dict[str, str]]) -> None:
    with Path("manifest.csv").open("w", newline="") as file:
        manifest = csv.DictWriter(file, ["path", "speaker", "emotion"], extrasaction="ignore")
        manifest.writeheader()
        manifest.writerows(rows)


def _seconds(*arguments: str) -> float:
    began = time.perf_counter()
    with on_reserved_core():
        done = subprocess.run([*ANGERLINE, *arguments], env=environment(), capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return time.perf_counter() - began


def _start_s() -> float:
    began = time.perf_counter()
    with service():
        return time.perf_counter() - began
