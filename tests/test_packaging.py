"""What a user gets from `pip install`, which an editable install does not show."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import httpx
import pytest

from angerline import Detector
from angerline.demo.sample_call import escalating_call
from angerline.features.audio.codecs import decode, encode
from load_tests.servers import COLD_START_S, Server, environment, wait_until

ROOT = Path(__file__).parents[1]
FOLDERS = {
    "src/angerline": "angerline",
    "features": "angerline/features",
    "models": "angerline/models",
    "service": "angerline/service",
}


def source_files():
    """Each file's place in an installation. The links in src/ are not followed."""
    return {
        Path(package, Path(parent, name).relative_to(ROOT / folder))
        for folder, package in FOLDERS.items()
        for parent, _, names in os.walk(ROOT / folder)
        for name in names
        if "__pycache__" not in parent and not name.startswith(".")
    }


def test_the_package_list_matches_the_folders():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {".".join(path.parent.parts) for path in source_files() if path.suffix == ".py"}
    assert sorted(listed) == sorted(found)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A folder that holds the installed wheel and nothing else."""
    folder = tmp_path_factory.mktemp("packaging")
    # Built from a copy, so that no earlier build's leftovers are packed, and none are left behind.
    source, target = folder / "source", folder / "target"
    for name in FOLDERS:
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / name, source / name, symlinks=True, ignore=ignore)
    for name in "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, source)
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, source], check=True)
    (wheel,) = folder.glob("*.whl")
    subprocess.run([*pip, "install", "--no-deps", "--target", target, wheel], check=True)
    shutil.rmtree(source)
    return target


def test_the_installed_wheel_has_every_file_and_serves_a_call(installed, tmp_path):
    packed = {path.relative_to(installed) for path in installed.glob("angerline/**/*.*")}
    assert {path for path in packed if "__pycache__" not in path.parts} == source_files()

    # -S leaves .pth files unread, so the editable install cannot stand in for anything missing.
    libraries = [str(installed), sysconfig.get_path("purelib"), sysconfig.get_path("platlib")]
    variables = environment(port=0, drain_s=0) | {"PYTHONPATH": os.pathsep.join(libraries)}
    command = [sys.executable, "-S", installed / "bin" / "angerline", "serve"]
    audio = encode(escalating_call(), "mulaw")
    with (tmp_path / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=tmp_path, env=variables, stdout=log, stderr=log)
    try:
        url = wait_until(Server(process, tmp_path / "log").announced_url, COLD_START_S)
        served = httpx.post(f"{url}/v1/score?encoding=mulaw", content=audio, timeout=60).json()
    finally:
        process.kill()
        process.wait()

    expected = [e for e in Detector().score(decode(audio, "mulaw")) if e.type == "turn.scored"]
    assert len(expected) == 6
    for turn, event in zip(served["turns"], expected, strict=True):
        assert turn["model"] == event.model
        assert turn["probability"] == pytest.approx(event.probability, abs=1e-4)
