"""Ranks features by information gain ratio (Polzehl, Schmitt and Metze, equations 5.1 to 5.5)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import entr

_BINS = 10
_COLUMNS_AT_ONCE = 64


def information_gain_ratio(
    features: NDArray[np.floating], labels: ArrayLike
) -> NDArray[np.float64]:
    """Score each column of rows by features against two classes, from 0 (useless) to 1.

    A feature is cut at its deciles, so neither its scale nor its outliers matter. Equal values
    share a bin, and a constant feature scores 0.
    """
    angry = np.asarray(labels, bool)
    starts = range(0, features.shape[1], _COLUMNS_AT_ONCE)
    blocks = (np.ascontiguousarray(features[:, i : i + _COLUMNS_AT_ONCE].T) for i in starts)
    counts = np.concatenate([_count_by_bin_and_class(block, angry) for block in blocks])
    shares = counts / len(angry)
    class_entropy = entr(shares.sum(axis=1)).sum(axis=1)
    split_entropy = entr(counts.sum(axis=2) / len(angry)).sum(axis=1)
    gain = np.maximum(class_entropy + split_entropy - entr(shares).sum(axis=(1, 2)), 0)
    ratio: NDArray[np.float64] = gain / np.where(split_entropy > 0, split_entropy, np.inf)
    return ratio


def rank(scores: ArrayLike) -> NDArray[np.intp]:
    """Column numbers, best first. Ties keep their order, and NaN comes last."""
    return np.argsort(-np.asarray(scores, float), kind="stable")


def _count_by_bin_and_class(
    columns: NDArray[np.floating], angry: NDArray[np.bool_]
) -> NDArray[np.int64]:
    deciles = np.sort(columns)[:, (np.arange(1, _BINS) * len(angry) - 1) // _BINS]
    edges = np.pad(deciles, ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))
    classes = (columns.compress(~angry, axis=1), columns.compress(angry, axis=1))
    above = [[(rows > edge[:, None]).sum(axis=1) for edge in edges.T] for rows in classes]
    return -np.diff(np.transpose(above), axis=1)
