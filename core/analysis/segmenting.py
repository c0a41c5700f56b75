"""Where a series changes level: cut it generously, then join the pieces that do not differ."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from perftriage.core.analysis.levels import MAD_TO_SIGMA, Level, level_of

SHORTEST_LEVEL = 3
_Array = NDArray[np.float64]


def find_steps(values: Sequence[float]) -> list[int]:
    """The first index of each new level."""
    if len(values) < 2 * SHORTEST_LEVEL:
        return []
    raw = np.array(values, dtype=float)
    noise = float(np.median(np.abs(np.diff(raw)))) * MAD_TO_SIGMA / math.sqrt(2)
    noise = max(noise, 1e-4 * float(np.median(np.abs(raw))), 1e-9 * float(np.ptp(raw)))
    if noise == 0:
        return []
    return _join(values, _cut(_smooth(raw), noise), noise)


def _smooth(raw: _Array) -> _Array:
    padded = np.concatenate((raw[2:0:-1], raw, raw[-2:-4:-1]))
    return np.sort(np.lib.stride_tricks.sliding_window_view(padded, 5), axis=1)[:, 2]


def _cut(smooth: _Array, noise: float) -> list[int]:
    cuts, pieces = [], [(0, len(smooth))]
    while pieces:
        start, stop = pieces.pop()
        piece, count = smooth[start:stop], stop - start
        if count < 2 * SHORTEST_LEVEL:
            continue
        left = np.arange(SHORTEST_LEVEL, count - SHORTEST_LEVEL + 1)
        sums = np.cumsum(piece - piece.mean())[left - 1]
        contrast = np.abs(sums) * np.sqrt(count / (left * (count - left)))
        if contrast.max() > 4 * noise or np.ptp(piece) > 5 * noise:
            cut = start + int(left[contrast.argmax()])
            cuts.append(cut)
            pieces += [(start, cut), (cut, stop)]
    return sorted(cuts)


def _join(values: Sequence[float], cuts: list[int], noise: float) -> list[int]:
    edges = [0, *cuts, len(values)]
    levels = [level_of(values[a:b]) for a, b in zip(edges, edges[1:], strict=False)]
    gaps = [_gap(a, b, noise) for a, b in zip(levels, levels[1:], strict=False)]
    while gaps and (least := min(gaps)) < 5:
        at = gaps.index(least)
        del edges[at + 1], gaps[at]
        levels[at : at + 2] = [level_of(values[edges[at] : edges[at + 1]])]
        for near in range(max(at - 1, 0), min(at + 1, len(gaps))):
            gaps[near] = _gap(levels[near], levels[near + 1], noise)
    return edges[1:-1]


def _gap(one: Level, other: Level, noise: float) -> float:
    scatter = max(noise, one.noise, other.noise)
    return abs(one.value - other.value) / scatter / math.sqrt(1 / one.count + 1 / other.count)
