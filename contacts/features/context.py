"""Where a pair lies in its chain, and how the predicted helices and strands fall around it."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..conformation import BURIED, HELIX, STRAND, TRAITS
from ..query import Query
from ..residues import Floats32, Indices, properties

Columns = dict[str, ArrayLike]

_NEARBY = ("helix", "strand", "buried", "far contacts")
_IN_SEGMENT = ("buried", "strand", "parallel", "far contacts")
_FLANKS = {f"{trait} near {at:+}": (trait, at) for trait in TRAITS[:2] for at in (-9, -4, 4, 9)}
_RESIDUE = (
    *(f"predicted {trait}" for trait in TRAITS),
    *(f"{trait} nearby" for trait in _NEARBY),
    *(f"segment {trait}" for trait in _IN_SEGMENT),
    *_FLANKS,
    "burial over neighbours", "from start", "to end", "segment length", "into segment",
    "left of segment", "hydropathy", "volume",
)  # fmt: skip
_MIDDLE = ("helix", "strand", "coil", "span 2", "span 4", "span 7")
_CHAIN = ("length", "mean helix", "mean strand", "mean burial", "strand count", "helix count")
_SUMMED = (
    "helix", "strand", "coil", "parallel", "antiparallel", "span 2", "far contacts",
    "forward lean", "helix starts", "strand starts",
)  # fmt: skip
_PAIR = (
    "separation", "separation over length", "residues outside", "segment gap", "hairpin offset",
    "hairpin mismatch", "parallel mismatch", "turn offset", "turn span", "both helix",
    "helix with strand", "share of parallel between", "share of antiparallel between",
)  # fmt: skip

NAMES = [
    *(f"{anchor} {value}" for anchor in "ij" for value in _RESIDUE),
    *(f"mid predicted {trait}" for trait in _MIDDLE),
    *(f"{quarter} quarter {trait}" for quarter in ("first", "third") for trait in TRAITS[:2]),
    *_CHAIN,
    *(f"{kind} {value} between" for kind in ("total", "mean") for value in _SUMMED),
    *_PAIR,
]


class ContextColumns:
    """The `NAMES` columns of one protein. A segment is a run of one predicted state."""

    def __init__(self, query: Query, traits: Floats32) -> None:
        self._positions = query.positions
        self._trait = trait = dict(zip(TRAITS, traits.T, strict=True))
        index = np.arange(query.length)
        state = np.argmax([smooth(column, 1) + column for column in traits.T[:BURIED]], axis=0)
        opens = np.diff(state, prepend=-1) != 0
        self._segment = np.cumsum(opens) - 1
        self._first = index[opens][self._segment]
        self._last = np.append(index[opens][1:], query.length)[self._segment] - 1
        self._residues = _stack(self._describe_residues(query), _RESIDUE)
        self._middle = _stack(trait, _MIDDLE)
        self._states = _stack(trait, TRAITS[:2])

        helices, strands = opens & (state == HELIX), opens & (state == STRAND)
        means = traits[:, [HELIX, STRAND, BURIED]].mean(0)
        self._chain = np.array([query.length, *means, strands.sum(), helices.sum()], np.float32)
        lean = trait["near contacts after"] - trait["near contacts before"]
        summed = trait | {"forward lean": lean, "helix starts": helices, "strand starts": strands}
        self._totals = np.cumsum(_stack(summed, _SUMMED), axis=0)

        # For each i + j, the most bent residue within four of the midpoint.
        self._spans = trait["span 2"] + trait["span 4"]
        near = np.arange(2 * query.length)[:, None] // 2 + np.arange(-4, 5)
        near = np.clip(near, 0, query.length - 1)
        self._turn = near[np.arange(len(near)), self._spans[near].argmin(1)]

    def __call__(self, i: Indices, j: Indices) -> Floats32:
        between = self._totals[j] - self._totals[i]
        parts = [
            self._residues[i],
            self._residues[j],
            (self._middle[(i + j) // 2] + self._middle[(i + j + 1) // 2]) / 2,
            self._states[(3 * i + j) // 4],
            self._states[(i + 3 * j) // 4],
            np.broadcast_to(self._chain, (len(i), len(self._chain))),
            between,
            between / (j - i).astype(np.float32)[:, None],
            _stack(self._describe_pairs(i, j, between), _PAIR),
        ]
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def _describe_residues(self, query: Query) -> Columns:
        trait, index = self._trait, np.arange(query.length)
        size = self._last - self._first + 1
        hydropathy, _, volume = (query.profile @ properties()).T
        return {
            **{f"predicted {name}": column for name, column in trait.items()},
            **{f"{name} nearby": smooth(trait[name], 3) for name in _NEARBY},
            **{
                f"segment {name}": np.bincount(self._segment, trait[name])[self._segment] / size
                for name in _IN_SEGMENT
            },
            **{
                column: np.pad(smooth(trait[name], 2), abs(at))[index + abs(at) + at]
                for column, (name, at) in _FLANKS.items()
            },
            "burial over neighbours": trait["buried"] - smooth(trait["buried"], 2),
            "from start": index,
            "to end": index[::-1],
            "segment length": size,
            "into segment": index - self._first,
            "left of segment": self._last - index,
            "hydropathy": hydropathy,
            "volume": volume,
        }

    def _describe_pairs(self, i: Indices, j: Indices, between: Floats32) -> Columns:
        first, last, length = self._first, self._last, len(self._first)
        helix, strand = self._states.T
        apart = self._positions[j] - self._positions[i]
        # In a hairpin, partners lie equally far from the loop, and from its tightest turn.
        hairpin, turn = (last[i] - i) - (j - first[j]), self._turn[i + j]
        bridges = {name: _SUMMED.index(name) for name in ("parallel", "antiparallel")}
        return {
            "separation": apart,
            "separation over length": apart / length,
            "residues outside": length - 1 - j + i,
            "segment gap": first[j] - last[i],
            "hairpin offset": hairpin,
            "hairpin mismatch": abs(hairpin),
            "parallel mismatch": abs((2 * i - first[i] - last[i]) - (2 * j - first[j] - last[j])),
            "turn offset": abs(2 * turn - i - j),
            "turn span": self._spans[turn],
            "both helix": helix[i] * helix[j],
            "helix with strand": helix[i] * strand[j] + strand[i] * helix[j],
            **{
                f"share of {name} between": between[:, at] / self._totals[-1, at]
                for name, at in bridges.items()
            },
        }


def smooth(values: Floats32, reach: int) -> Floats32:
    """Return the mean over `reach` residues on each side."""
    window = np.full(2 * reach + 1, 1 / (2 * reach + 1), np.float32)
    return np.convolve(np.pad(values, reach, mode="edge"), window, "valid").astype(np.float32)


def _stack(columns: Mapping[str, ArrayLike], names: Sequence[str]) -> Floats32:
    return np.stack([columns[name] for name in names], axis=1, dtype=np.float32)
