"""What sets macrostates apart: their features, and their places on a free-energy map."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..trajectories import Floats, Ints
from .features import Feature, as_contacts
from .files import Singles

_BINS = 24
_MAP_BINS = 48
_QUANTILES = (0.5, 0.1, 0.9)


@dataclass(frozen=True)
class Contrast:
    """A feature's median, 10% and 90% points, in a macrostate and in all the other frames.

    `separation` is 1 less the overlap of those two distributions. An angle's range runs upwards
    from its 10% point, so it may pass through 180 degrees.
    """

    feature: str
    unit: str
    separation: float
    inside: list[float]
    outside: list[float]


@dataclass(frozen=True)
class FreeEnergyMap:
    """Free energies in kT over two coordinates, NaN where there are no frames."""

    axes: list[str]
    edges: Floats  # [2, bins + 1]
    energies: Floats  # [bins, bins]
    owners: Ints  # [bins, bins]: the macrostate with most weight, or -1
    places: Floats  # [macrostates, 2]: where each is densest


def stratified_sample(labels: Ints, size: int, random: np.random.Generator) -> tuple[Ints, Floats]:
    """Return about `size` labelled rows, rare macrostates first, and how many each stands for."""
    counts = np.bincount(labels[labels >= 0])
    rising = np.sort(counts)
    affordable = (size - np.cumsum(rising) + rising) // np.arange(len(counts), 0, -1)
    quota = max(int(affordable.max()), 1)
    chosen = [
        random.choice(np.flatnonzero(labels == state), min(count, quota), replace=False)
        for state, count in enumerate(counts)
    ]
    rows = np.sort(np.concatenate(chosen))
    return rows, (counts / np.clip(counts, 1, quota))[labels[rows]]


def contrasts(
    values: Singles, features: Sequence[Feature], labels: Ints, weights: Floats, most: int
) -> list[list[Contrast]]:
    """Return for each macrostate the `most` features whose values overlap least with the rest's."""
    states = int(labels.max()) + 1
    separations = np.zeros((states, len(features)))
    cells = labels.astype(np.intp) * 2 * _BINS
    for at, column in enumerate(as_contacts(values, features).T):
        # Most of a contact's values are at the cut-off, which must not share a bin with the rest.
        below = np.sort(column[column < column.max()] if np.ptp(column) else column)
        edges = below[(len(below) - 1) * np.arange(1, _BINS) // (_BINS - 1)]
        bins = edges.searchsorted(column) + edges.searchsorted(column, "right")  # Ties stay apart.
        inside = np.bincount(cells + bins, weights, 2 * _BINS * states).reshape(states, -1)
        shares = [
            x / x.sum(axis=1, keepdims=True).clip(1e-300) for x in (inside, inside.sum(0) - inside)
        ]
        separations[:, at] = 1 - np.minimum(*shares).sum(axis=1)
    return [
        [
            Contrast(
                features[at].name,
                features[at].unit,
                float(row[at]),
                *(
                    _spread(values[side, at], weights[side], features[at].period)
                    for side in (labels == state, labels != state)
                ),
            )
            for at in np.argsort(-row.round(9), kind="stable")[:most]
        ]
        for state, row in enumerate(separations)
    ]


def _spread(
    values: Singles | Floats, weights: Floats, period: tuple[float, float] | None
) -> list[float]:
    if period is None:
        return list(
            np.quantile(values, _QUANTILES, weights=weights, method="inverted_cdf").tolist()
        )
    low, width = period[0], period[1] - period[0]
    opposite = np.angle(-weights @ np.exp(2j * np.pi * values / width)) * width / (2 * np.pi)
    unwrapped = _spread((values - opposite) % width + opposite, weights, None)
    return [(value - low) % width + low for value in unwrapped]


def free_energy_map(
    points: Floats,
    labels: Ints,
    weights: Floats,
    axes: list[str],
    periods: Sequence[tuple[float, float] | None],
) -> FreeEnergyMap:
    """Bin weighted `points`, of shape (frames, 2)."""
    edges, bins = [], []
    for column, period in zip(points.T, periods, strict=True):
        margin = 0.04 * (np.ptp(column) or 1)
        low, high = period or (column.min() - margin, column.max() + margin)
        edges.append(np.linspace(low, high, _MAP_BINS + 1))
        bins.append(np.floor((column - low) / (high - low) * _MAP_BINS).astype(np.intp) % _MAP_BINS)
    mass = np.zeros((int(labels.max()) + 1, _MAP_BINS, _MAP_BINS))
    np.add.at(mass, (labels, *bins), weights)
    total = mass.sum(axis=0)
    energies = np.log(total.max() / np.where(total > 0, total, np.nan))
    peaks = np.unravel_index(mass.reshape(len(mass), -1).argmax(axis=1), total.shape)
    places = [(own[peak] + own[peak + 1]) / 2 for own, peak in zip(edges, peaks, strict=True)]
    owners = np.where(total > 0, mass.argmax(axis=0), -1)
    return FreeEnergyMap(axes, np.array(edges), energies, owners, np.transpose(places))
