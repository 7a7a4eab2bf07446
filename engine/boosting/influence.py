"""How much each feature moves a weighted committee's answers."""

import numpy as np
from numpy.typing import NDArray

from ...common.seeds import stream
from ..circuits import Committee, Networks
from ..circuits.examples import ValueRows
from ..circuits.weighted import add_scores

ROWS = 2048


def influence(committee: Committee, values: ValueRows, seed: int) -> NDArray[np.float64]:
    """Return the mean change in log-odds when a feature is taken from another of these rows.

    With more than two classes, it is the largest change between any two of them. Counting the
    networks that read a feature works only in wide tables: in narrow ones, most read every feature.
    """
    if committee.weights is None:
        raise ValueError("only a weighted committee has log-odds")
    rows = stream(seed, "influence").integers(len(values), size=2 * ROWS)
    encoding, networks = committee.encoding, committee.networks
    # Bit b of the borrowed rows is bit b + len(encoding).
    bits = np.concatenate([encoding.encode(values[half]) for half in np.split(rows, 2)])
    read = encoding.features[networks.inputs]
    changes = np.zeros(len(committee.features))
    for feature in np.unique(read):
        columns = np.unique(np.flatnonzero(read == feature) // read.shape[1])
        own = networks.inputs[columns]
        both = Networks(
            np.concatenate([own + len(encoding) * (read[columns] == feature), own]),
            np.tile(networks.tables[columns], 2),
            np.tile(networks.targets[columns], 2),
            np.array([0, 2 * len(columns)]),
            np.ones(1, np.int32),
        )
        weights = committee.weights[columns]
        difference = np.zeros((len(committee.classes), ROWS), np.float32)
        add_scores(both, np.concatenate([weights, -weights]), bits, difference)
        changes[feature] = np.ptp(difference, axis=0).mean()
    return changes
