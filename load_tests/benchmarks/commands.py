"""The commands, from start to exit, on one core unless a row says otherwise."""

import csv
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

import psutil
import soundfile

from angerline.features.audio.codecs import SAMPLE_RATE
from load_tests.bench import Bench, service
from load_tests.machine import on_reserved_core
from load_tests.page import table
from load_tests.servers import ANGERLINE, environment

RECORDINGS_S = {"3 s": 3, "6 minutes": 360, "an hour": 3600}
FOLDER_FILES = (1000, 10_000)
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
    for count in FOLDER_FILES:
        taken_s, megabytes = _score_folder(count)
        yield (
            "`score --csv`, on all cores",
            f"{count:,} files of 3 s, in {megabytes:.0f} MB",
            taken_s,
        )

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


def _score_folder(count: int) -> tuple[float, float]:
    """Seconds, and the peak memory of the process that gathers the results."""
    folder = Path(f"{count} files")
    folder.mkdir()
    for number in range(count):
        (folder / f"{number}.wav").hardlink_to("3 s.wav")
    command = [*ANGERLINE, "score", "--csv", str(folder)]
    began, peak = time.perf_counter(), 0
    with Path("calls.csv").open("w") as rows:
        process = psutil.Popen(command, env=environment(), stdout=rows)
        process.cpu_affinity([])  # every core, whichever this benchmark keeps to
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
    seconds = time.perf_counter() - began
    assert len(Path("calls.csv").read_text().splitlines()) == count + 1
    assert process.returncode == 0
    return seconds, peak / 1e6


def _start_s() -> float:
    began = time.perf_counter()
    with service():
        return time.perf_counter() - began
