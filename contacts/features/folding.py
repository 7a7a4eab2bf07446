"""Distances in rough models of the chain that are fitted to a predicted contact map.

A pair that scores well but lies far apart in the model contradicts the other predicted contacts,
and is probably wrong. The models have one point for each residue, and are fitted by stress
majorisation (SMACOF). They start in many dimensions, where the chain cannot get tangled, and are
then flattened step by step.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..residues import MIN_SEPARATION, Floats32, Indices
from ..truth import CONTACT_DISTANCE
from .neighbourhoods import AROUND, MapStandings, Neighbourhoods


class _Schedule(NamedTuple):
    """How log-odds become target distances, and how a model is fitted to them."""

    slope: float  # Angstroms for each unit of log-odds.
    farthest: float
    dimensions: tuple[int, ...]
    steps: int  # For each number of dimensions.


_SCHEDULES = _Schedule(1, 16, (16, 10, 6), 4), _Schedule(2, 25, (8, 5, 4, 3), 6)
_NEAREST = 5
_UNLIKELY = -3.5  # Below these log-odds a pair is kept apart, but never pulled together.
# The usual distances of residues 0 to 5 apart in sequence, and how firmly they hold.
_CHAIN_DISTANCES = np.array([0, 5.4, 6.8, 7.5, 9, 11], np.float32)
_CHAIN_WEIGHTS = np.array([0, 2, 1, 0.3, 0.15, 0.1], np.float32)
_OVERSHOOT = 1.5  # Longer steps than SMACOF's own converge sooner.
_OFF_MAP = 30  # Closeness is this less the distance, so that cells off the map mean "far".
_STENCILS = {name: AROUND[name] for name in ("", " 3x3")}
_MODELS = [f"map closeness in {k}D" for one in _SCHEDULES for k in one.dimensions]
_PAIR = ("distance", "stretch", "crowding", "distance from centre", "strain", "mean strain")

NAMES = [
    *Neighbourhoods.names(_MODELS, _STENCILS),
    *MapStandings.names("map model closeness"),
    *(f"map model {name}" for name in _PAIR),
]


def model_columns(log_odds: Floats32, apart: Indices, i: Indices, j: Indices) -> Floats32:
    """Return the `NAMES` columns of the pairs (i, j).

    `log_odds` and `apart` are (length, length): the predicted map, and separations in sequence.
    """
    restraints = _Restraints(log_odds, apart)
    closeness = []
    for schedule in _SCHEDULES:
        targets = restraints.targets(schedule)
        models = list(restraints.fit(targets, schedule))
        closeness += [_OFF_MAP - _distances(points) for points in models]
    mean = np.mean(closeness[-len(models) :], axis=0)
    distances = _OFF_MAP - closeness[-1]
    crowding, radii = (distances < 10).sum(1), np.linalg.norm(models[-1], axis=1) + 1e-6
    pulling = restraints.weights - restraints.only_apart
    strain = (pulling * (distances - targets) ** 2).sum(1) / restraints.weights.sum(1)
    pair = {
        "distance": _OFF_MAP - mean[i, j],
        "stretch": _OFF_MAP - mean[i, j] - targets[i, j],
        "crowding": crowding[i] + crowding[j],
        "distance from centre": (radii[i] + radii[j]) / radii.mean(),
        "strain": strain[i] + strain[j],
        "mean strain": np.full(len(i), strain.mean()),
    }
    parts = [
        Neighbourhoods(closeness, _STENCILS)(i, j),
        MapStandings(mean)(i, j),
        np.stack([pair[name] for name in _PAIR], axis=1),
    ]
    return np.concatenate(parts, axis=1, dtype=np.float32)


class _Restraints:
    """A spring between every two residues, which is the stiffer the likelier their contact is."""

    def __init__(self, log_odds: Floats32, apart: Indices) -> None:
        length = len(log_odds)
        self._log_odds, self._near = log_odds, apart < MIN_SEPARATION
        self._steps = apart[self._near]
        likely = 1 / (1 + np.exp(-log_odds))
        self.weights = likely * np.sqrt(likely) + 0.3 / length
        self.weights[self._near] = _CHAIN_WEIGHTS[self._steps]
        self.only_apart = self.weights * ((log_odds < _UNLIKELY) & ~self._near)
        laplacian = np.diag(self.weights.sum(1)) - self.weights
        self._inverse = np.linalg.inv(laplacian + 1 / length) - 1 / length

    def targets(self, schedule: _Schedule) -> Floats32:
        """Return the length of each spring at rest."""
        targets = CONTACT_DISTANCE - schedule.slope * self._log_odds
        np.clip(targets, _NEAREST, schedule.farthest, out=targets)
        targets[self._near] = _CHAIN_DISTANCES[self._steps]
        return targets

    def fit(self, targets: Floats32, schedule: _Schedule) -> Iterator[Floats32]:
        """Yield the residues' coordinates in each of the schedule's numbers of dimensions."""
        # Start from waves along the chain, bent towards the springs' softest modes.
        places = (np.arange(len(targets)) + 0.5) * np.pi / len(targets)
        waves = np.arange(1, min(schedule.dimensions[0] + 1, len(targets)))
        points = np.cos(np.outer(places, waves), dtype=np.float32)
        for _ in range(3):
            points = self._inverse @ points
            points *= 4 / points.std(0)
        pushes = self.weights * targets
        for dimensions in schedule.dimensions:
            points = points @ np.linalg.eigh(points.T @ points)[1][:, -dimensions:]
            for step in range(schedule.steps):
                ratios = _distances(points)
                np.maximum(np.divide(pushes, ratios, out=ratios), self.only_apart, out=ratios)
                better = self._inverse @ (ratios.sum(1)[:, None] * points - ratios @ points)
                points = points + _OVERSHOOT * (better - points) if step else better
            yield points


def _distances(points: Floats32) -> Floats32:
    norms = (points * points).sum(1)
    squares: Floats32 = points @ (-2 * points).T
    squares += norms
    squares += norms[:, None]
    return np.sqrt(np.maximum(squares, 0.01, out=squares), out=squares)
