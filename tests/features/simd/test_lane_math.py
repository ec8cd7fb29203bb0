import numba
import numpy as np
import pytest

from angerline.features.simd import lane_math
from angerline.features.simd.lanes import WIDTH, load, store

COUNT = 100 * WIDTH


def apply(function, values):
    @numba.njit
    def loop(table):
        for row in range(len(table)):
            store(table, row, 0, function(load(table, row, 0)))

    table = values.reshape(-1, WIDTH).copy()
    loop(table)
    return table.ravel()


@pytest.mark.parametrize(
    ("name", "reference", "values"),
    [
        ("log2", lambda x: np.log2(x.clip(lane_math.TINY)), np.geomspace(1e-30, 1e9, COUNT)),
        ("decibels", lambda x: 10 * np.log10(x), np.geomspace(1e-12, 1e3, COUNT)),
        ("exp2", np.exp2, np.linspace(-20, 20, COUNT)),
        ("magnitude", abs, np.linspace(-3, 3, COUNT)),
        ("arccos", np.arccos, np.linspace(-1, 1, COUNT)),
        ("cosine", lambda x: np.cos(2 * np.pi * x), np.linspace(-50, 50, COUNT)),
    ],
)
def test_each_function_is_nearly_as_exact_as_float32(name, reference, values):
    values = values.astype(np.float32)
    ours = apply(getattr(lane_math, name), values)
    np.testing.assert_allclose(ours, reference(values.astype(float)), rtol=2e-6, atol=4e-6)


def test_scratch_rows_start_on_cache_lines():
    allocate = numba.njit(lambda rows: lane_math.scratch(rows))
    for rows, table in enumerate([allocate(rows) for rows in range(1, 20)], 1):
        assert table.shape == (rows, WIDTH)
        assert table.ctypes.data % 64 == 0
