"""Time-lagged independent component analysis, from sums that any number of ranks can gather.

See Perez-Hernandez et al., J. Chem. Phys. 139, 015102 (2013), and for the scaling Noe and
Clementi, J. Chem. Theory Comput. 11, 5002 (2015). At most the 1,000 inputs that vary most are used.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ...common.errors import InputError
from ..trajectories import Floats, Ints
from .features import ANY_RESIDUE, CONTACT_NM, Feature, encode, sources
from .files import Singles

MOST_COLUMNS = 1000

_FRAMES_PER_COLUMN = 20
_LEAST_COLUMNS = 50
_KINETIC_VARIANCE = 0.95
_DIMENSIONS = (2, 10)
_LEAST_VARIANCE = 1e-5  # Of standardised columns; the products are summed in single precision.
_LOOSE_LIGAND = 0.9


@dataclass(frozen=True)
class Inputs:
    """The `columns` of `features.encode` that are analysed, with their means and deviations."""

    features: list[Feature]
    columns: Ints
    means: Floats
    deviations: Floats
    only_ligand: bool

    def standardised(self, values: Singles) -> Singles:
        """Return shape (frames, columns)."""
        encoded = encode(values, self.features, self.columns)
        encoded -= self.means.astype(np.float32)
        encoded /= self.deviations.astype(np.float32)
        return encoded


@dataclass(frozen=True)
class LaggedSums:
    """Sums over `pairs` of frames x and y, a lag apart."""

    pairs: int
    total: Floats  # of x + y
    together: Floats  # of the outer product of x + y with itself
    apart: Floats  # likewise, of x - y

    def __add__(self, other: "LaggedSums") -> "LaggedSums":
        return LaggedSums(
            self.pairs + other.pairs,
            self.total + other.total,
            self.together + other.together,
            self.apart + other.apart,
        )


@dataclass(frozen=True)
class TicaProjection:
    """The slowest linear combinations of the inputs, each scaled by its autocorrelation."""

    inputs: Inputs
    lag: int
    centre: Floats  # [columns]
    vectors: Floats  # [columns, components]
    correlations: Floats  # [components]

    def apply(self, values: Singles) -> Floats:
        """Turn features of shape (frames, features) into shape (frames, components)."""
        return (self.inputs.standardised(values) - self.centre) @ self.vectors


def choose_inputs(features: list[Feature], moments: Floats, frames: int, *, narrow: bool) -> Inputs:
    """Choose the columns that vary most, as many as the frames can support.

    With `narrow`, if a ligand leaves the protein, only its contacts are used: the protein's many
    other motions would hide the binding.
    """
    means = moments[0] / frames
    deviations = np.sqrt(np.maximum(moments[1] / frames - means**2, 0))
    kinds = np.array([features[at].kind for at in sources(features)])
    usable = deviations > 1e-6 * np.abs(means)
    usable &= (kinds != "ligand") | (deviations > 0.01)  # A residue that is never touched.
    binding = usable & (kinds == "ligand")
    if only_ligand := narrow and bool(binding.any()) and _ligand_leaves(features, means):
        usable = binding
    if not usable.any():
        raise InputError("no feature changes from frame to frame, so there is nothing to cluster")
    columns = np.flatnonzero(usable)
    if kinds[0] != "given":  # The sizes of the user's own features cannot be compared.
        most = np.clip(frames // _FRAMES_PER_COLUMN, _LEAST_COLUMNS, MOST_COLUMNS)
        columns = np.sort(columns[np.argsort(-deviations[columns], kind="stable")[:most]])
    return Inputs(features, columns, means[columns], deviations[columns], only_ligand)


def _ligand_leaves(features: Sequence[Feature], means: Floats) -> bool:
    touching = 1 / (1 + (0.35 / CONTACT_NM) ** 6)
    nearest = [at for at, one in enumerate(features) if one.name.endswith(ANY_RESIDUE)]
    return any(means[at] < _LOOSE_LIGAND * touching for at in nearest)


def lagged_sums(inputs: Inputs, runs: Iterable[Singles], lag: int) -> LaggedSums:
    """Sum over the pairs within each of `runs`, which are features of shape (frames, features)."""
    size = len(inputs.columns)
    sums = LaggedSums(0, np.zeros(size), np.zeros((size, size)), np.zeros((size, size)))
    for values in runs:
        columns = inputs.standardised(values)
        # Two symmetric products give both covariances, in half the time of three plain ones.
        both, change = columns[:-lag] + columns[lag:], columns[:-lag] - columns[lag:]
        sums += LaggedSums(
            len(both), both.sum(axis=0, dtype=float), both.T @ both, change.T @ change
        )
    return sums


def solve(
    inputs: Inputs, sums: LaggedSums, lag: int, dimensions: int | None = None
) -> TicaProjection:
    """Return `dimensions` components or, by default, those with 95% of the kinetic variance."""
    if sums.pairs < 2:
        raise InputError(f"no run is longer than the lag of {lag:,} frames: use a shorter one")
    centre = sums.total / (2 * sums.pairs)
    offset = np.outer(centre, centre)
    instant = (sums.together + sums.apart) / (4 * sums.pairs) - offset
    lagged = (sums.together - sums.apart) / (4 * sums.pairs) - offset
    variances, axes = np.linalg.eigh(instant)
    kept = variances > _LEAST_VARIANCE * variances[-1]
    whitening = axes[:, kept] / np.sqrt(variances[kept])
    correlations, turned = np.linalg.eigh(whitening.T @ lagged @ whitening)
    correlations, vectors = correlations[::-1], whitening @ turned[:, ::-1]
    if dimensions is None:
        explained = np.cumsum(correlations.clip(0) ** 2)
        enough = explained.searchsorted(_KINETIC_VARIANCE * explained[-1]) + 1
        dimensions = int(np.clip(enough, *_DIMENSIONS))
    correlations, vectors = correlations[:dimensions], vectors[:, :dimensions]
    signs = np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(correlations))])
    return TicaProjection(inputs, lag, centre, vectors * signs * np.abs(correlations), correlations)
