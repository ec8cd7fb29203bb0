"""The real compiler module, copied beside a tiny kernel, in processes of its own."""

import os
import shutil
import subprocess
import sys

import pytest

from angerline.features import compiler

KERNEL = """
from tiny.compiler import kernel
from tiny.deeper.constant import FACTOR

@kernel
def scale(x):
    return FACTOR * x

print(scale(10), "cached" if scale.stats.cache_hits else "compiled")
"""


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "tiny"
    (folder / "deeper").mkdir(parents=True)
    shutil.copy(compiler.__file__, folder)
    (folder / "deeper" / "constant.py").write_text("FACTOR = 2")
    (folder / "scale.py").write_text(KERNEL)
    return folder


def run(package, **variables):
    inherited = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
    command = [sys.executable, "-B", "-c", "import tiny.scale"]
    output = subprocess.check_output(command, cwd=package.parent, env=inherited | variables)
    return output.decode().strip()


def test_a_kernel_is_cached_until_any_other_file_changes(package):
    assert run(package) == "20 compiled"
    assert run(package) == "20 cached"
    (package / "deeper" / "constant.py").write_text("FACTOR = 3")
    assert run(package) == "30 compiled"


def test_without_a_writable_folder_a_kernel_is_compiled_in_memory(package):
    # A file where each folder should be stops even root, which permissions do not.
    blocked = package / "__pycache__"
    blocked.touch()
    assert run(package, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == "20 compiled"
    assert not list(package.parent.rglob("*.nbi"))
