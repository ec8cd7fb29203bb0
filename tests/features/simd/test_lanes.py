import numba
import numpy as np
import pytest
from numba.core.errors import TypingError

from angerline.features.simd import lanes
from angerline.features.simd.lanes import WIDTH, load, store

A, B = TABLE = np.random.default_rng(0).uniform(0.1, 9, (2, WIDTH)).astype(np.float32)


@numba.njit
def every_operation(table, out):
    a, b = load(table, 0, 0), load(table, 1, 0)
    total = lanes.spread(2)
    total += a
    total -= 1
    total *= b
    total /= 4.0
    results = (
        *(a + b, a - b, a * b, a / b, 3 - a, 0.5 / a, total),
        *(lanes.where(a < b, a, -1), lanes.where(a > 4, 1, b)),
        *(lanes.lesser(a, b), lanes.greater(a, 5), lanes.sqrt(a), lanes.floor(a - b)),
        *(lanes.exponent(a), lanes.power_of_two(lanes.floor(a - b))),
    )
    for row, result in enumerate(results):
        store(out, row, 0, result)


def test_each_lane_computes_what_numpy_does():
    expected = [
        *(A + B, A - B, A * B, A / B, 3 - A, 0.5 / A, (1 + A) * B / 4),
        *(np.where(A < B, A, -1), np.where(A > 4, 1, B)),
        *(np.minimum(A, B), np.maximum(A, 5), np.sqrt(A), np.floor(A - B)),
        *(np.floor(np.log2(A)), 2 ** np.floor(A - B)),
    ]
    out = np.zeros((len(expected), WIDTH), np.float32)
    every_operation(TABLE, out)
    np.testing.assert_allclose(out, expected, rtol=1e-6)


@numba.njit
def move(table):
    store(table, 2, 1, load(table, 0, 3))


def test_lanes_move_from_and_to_any_column_and_touch_nothing_else():
    table = np.arange(60, dtype=np.float32).reshape(3, 20)
    expected = table.copy()
    expected[2, 1:17] = table[0, 3:19]
    move(table)
    np.testing.assert_array_equal(table, expected)


@pytest.mark.parametrize("table", [np.zeros((3, 20)), np.zeros((3, 20), np.float32, order="F")])
def test_a_table_of_another_type_or_layout_does_not_compile(table):
    with pytest.raises(TypingError):
        move(table)
