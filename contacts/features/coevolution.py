"""Columns from the way an alignment's positions vary together."""

import numpy as np

from ..couplings import correct_background, direct_couplings
from ..profiles import entropy, mutual_information
from ..query import Query
from ..residues import GAP, PROPERTY_NAMES, Floats32, Indices
from .neighbourhoods import MapStandings, Neighbourhoods

_MAPS = ("coupling", "corrected information")

NAMES = [
    "effective depth", "depth per residue",
    *(f"{anchor} {value}" for anchor in "ij" for value in ("conservation", "coverage")),
    *(f"{name} coupling" for name in PROPERTY_NAMES),
    *Neighbourhoods.names(_MAPS),
    *(column for name in _MAPS for column in MapStandings.names(name)),
    *Neighbourhoods.names(["coupling evidence"]),
]  # fmt: skip


class CoevolutionColumns:
    """The `NAMES` columns of one protein."""

    def __init__(self, query: Query) -> None:
        rows, weights = query.alignment.rows, query.weights
        coupling, self._along = direct_couplings(rows, weights)
        information = correct_background(mutual_information(rows, weights))
        self._around = Neighbourhoods([coupling, information])
        self._standings = MapStandings(coupling), MapStandings(information)
        self._depth = np.array([query.depth, query.depth / query.length])
        spread = entropy(query.profile)
        conservation = (spread.mean() - spread) / (spread.std() + 0.05)
        self._residues = np.stack([conservation, 1 - query.profile[:, GAP]], axis=1)
        # Only outliers are evidence, and the more so the deeper the alignment.
        outliers = np.maximum(coupling / (coupling.std() + 1e-6) - 1, 0) * np.log(query.depth)
        self._evidence = Neighbourhoods([outliers])

    def __call__(self, i: Indices, j: Indices) -> Floats32:
        parts = [
            np.broadcast_to(self._depth, (len(i), 2)),
            self._residues[i],
            self._residues[j],
            self._along[:, i, j].T,
            self._around(i, j),
            *(standings(i, j) for standings in self._standings),
            self._evidence(i, j),
        ]
        return np.concatenate(parts, axis=1, dtype=np.float32)
