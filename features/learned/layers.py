"""The net's layers. Activations have a row for each step, and a column for each channel."""

import numpy as np

from angerline.features.compiler import Floats, step
from angerline.features.simd.lane_math import exp2
from angerline.features.simd.lanes import WIDTH, greater, lesser, load, spread, sqrt, store

# A tile of 4 rows by 32 columns has the eight independent sums that keep a core's adders busy.
TILE_ROWS, TILE_COLUMNS = 4, 2 * WIDTH
_LOG2_E = np.log2(np.e)


def as_panels(matrices: Floats) -> Floats:
    """From shape (..., inputs, outputs) to (..., outputs / 32, inputs, 32), to be read in order."""
    panels = matrices.reshape(*matrices.shape[:-1], -1, TILE_COLUMNS).swapaxes(-3, -2)
    memory = np.empty(panels.size + WIDTH, np.float32)
    skip = -memory.ctypes.data // 4 % WIDTH  # a load that spans two cache lines costs double
    aligned = memory[skip : skip + panels.size].reshape(panels.shape)
    aligned[:] = panels
    return aligned


@step
def add_to_rows(rows: Floats, bias: Floats) -> None:
    for row in range(len(rows)):
        for column in range(0, rows.shape[1], WIDTH):
            store(rows, row, column, load(rows, row, column) + load(bias, 0, column))


@step
def rows_of(bias: Floats, count: int) -> Floats:
    """`count` copies of the first row of `bias`, and then more to fill the last tile."""
    rows = np.zeros((-(-count // TILE_ROWS) * TILE_ROWS, bias.shape[1]), np.float32)
    add_to_rows(rows, bias)
    return rows


@step
def add_product(inputs: Floats, stride: int, panels: Floats, out: Floats) -> None:
    """Add the product of `inputs` and the matrix in `panels` to `out`, whose rows fill whole tiles.

    Row r of the product reads `inputs` from its value r * `stride` on. A stride that is shorter
    than the matrix makes this a convolution.
    """
    flat = inputs.ravel()
    for panel in range(len(panels)):
        weights, left = panels[panel], panel * TILE_COLUMNS
        right = left + WIDTH
        for row in range(0, len(out), TILE_ROWS):
            a, b = flat[row * stride :], flat[(row + 1) * stride :]
            c, d = flat[(row + 2) * stride :], flat[(row + 3) * stride :]
            a0, a1 = load(out, row, left), load(out, row, right)
            b0, b1 = load(out, row + 1, left), load(out, row + 1, right)
            c0, c1 = load(out, row + 2, left), load(out, row + 2, right)
            d0, d1 = load(out, row + 3, left), load(out, row + 3, right)
            for k in range(len(weights)):
                w0, w1 = load(weights, k, 0), load(weights, k, WIDTH)
                a0, a1, b0, b1 = a0 + w0 * a[k], a1 + w1 * a[k], b0 + w0 * b[k], b1 + w1 * b[k]
                c0, c1, d0, d1 = c0 + w0 * c[k], c1 + w1 * c[k], d0 + w0 * d[k], d1 + w1 * d[k]
            for offset, (first, second) in enumerate(((a0, a1), (b0, b1), (c0, c1), (d0, d1))):
                store(out, row + offset, left, first)
                store(out, row + offset, right, second)


@step
def halve(inputs: Floats, count: int, panels: Floats, bias: Floats) -> Floats:
    """A convolution of width 4 and stride 2 over the first `count` rows, with zeros around them."""
    out, channels = rows_of(bias, count // 2), inputs.shape[1]
    padded = np.zeros((2 * len(out) + 2, channels), np.float32)
    for row in range(count):
        for column in range(0, channels, WIDTH):
            store(padded, row + 1, column, load(inputs, row, column))
    add_product(padded, 2 * channels, panels, out)
    return out


@step
def convolve_channels(inputs: Floats, count: int, taps: Floats, dilation: int) -> Floats:
    """Each channel by itself over the first `count` rows. `taps` has shape (taps, channels)."""
    out = np.zeros(inputs.shape, np.float32)
    for row in range(count):
        for column in range(0, inputs.shape[1], WIDTH):
            total = spread(0)
            for tap in range(len(taps)):
                source = row + (tap - len(taps) // 2) * dilation
                if 0 <= source < count:
                    total += load(inputs, source, column) * load(taps, tap, column)
            store(out, row, column, total)
    return out


@step
def normalise(rows: Floats) -> None:
    """Layer normalisation in place (Ba, Kiros and Hinton, 2016), with no gain or bias."""
    channels, sums = rows.shape[1], np.empty((2, WIDTH), np.float32)
    for row in range(len(rows)):
        total, squares = spread(0), spread(0)
        for column in range(0, channels, WIDTH):
            value = load(rows, row, column)
            total, squares = total + value, squares + value * value
        store(sums, 0, 0, total)
        store(sums, 1, 0, squares)
        mean, power = 0.0, 0.0
        for lane in range(WIDTH):
            mean, power = mean + sums[0, lane] / channels, power + sums[1, lane] / channels
        scale = 1 / np.sqrt(max(power - mean * mean, 0.0) + 1e-5)
        for column in range(0, channels, WIDTH):
            store(rows, row, column, (load(rows, row, column) - mean) * scale)


@step
def silu(rows: Floats) -> None:
    """x * sigmoid(x), in place."""
    for row in range(len(rows)):
        for column in range(0, rows.shape[1], WIDTH):
            value = load(rows, row, column)
            store(rows, row, column, value / (1 + exp2(lesser(greater(value * -_LOG2_E, -40), 40))))


@step
def mean_and_deviation(rows: Floats, count: int) -> Floats:
    """Of each channel over the first `count` rows, as the first two rows of a tile."""
    out = np.zeros((TILE_ROWS, rows.shape[1]), np.float32)
    for column in range(0, rows.shape[1], WIDTH):
        total, squares = spread(0), spread(0)
        for row in range(count):
            total += load(rows, row, column)
        mean = total / count
        for row in range(count):
            away = load(rows, row, column) - mean
            squares += away * away
        store(out, 0, column, mean)
        store(out, 1, column, sqrt(squares / count))
    return out
