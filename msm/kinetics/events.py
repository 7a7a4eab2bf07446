"""How many events in the data stand behind a process, or behind a passage."""

import numpy as np
from scipy.sparse import csr_array

from ..estimation.counts import row_of_entries
from ..trajectories import Floats, Ints

#: Fewer events than this resolve nothing.
LEAST_EVENTS = 3


def crossings(counts: csr_array, mode: Floats, populations: Floats) -> float:
    """Estimate how often `counts` cross the process of a right eigenvector, in its rarer direction.

    The eigenvector is scaled to run from 0 to 1, like a committor. Its squared steps then add up to
    the crossings in both directions, with little credit for flickers over a boundary, and the steps
    themselves add up to the difference between the directions.
    """
    progress = _progress(mode, populations)
    steps = progress[counts.indices] - progress[row_of_entries(counts)]
    return max(0.0, float(counts.data @ steps**2 - abs(counts.data @ steps)) / 2)


def most_crossings(mode: Floats, eigenvalue: float, populations: Floats, starts: Floats) -> float:
    """Return how often a process with this eigenvalue can be crossed in each direction.

    `starts` are the effective transitions that start in each state. With mislabelled frames,
    `crossings` also credits quick transitions within one side of a slow process. This does not.
    """
    progress = _progress(mode, populations)
    # Beside a sink, the populations and the frames differ greatly. Take the more generous of them.
    spread = max(np.cov(progress, aweights=x, ddof=0) for x in (populations, starts))
    return float(starts.sum() * (1 - eigenvalue) * spread)


def _progress(mode: Floats, populations: Floats) -> Floats:
    weights = populations * np.abs(mode)
    low, high = (np.average(mode[side], weights=weights[side]) for side in (mode < 0, mode > 0))
    progress: Floats = ((mode - low) / (high - low)).clip(0, 1)
    return progress


def bottlenecks(hops: Floats) -> Ints:
    """Return the `hops` that cross the narrowest cut from each macrostate to each other one.

    A Markov model joins hops from different runs into a passage that no run completed, so this is
    the number of events that the passage rests on.
    """
    from scipy.sparse.csgraph import maximum_flow

    size = len(hops)
    scale = 2**30 / max(hops.sum(), 1)  # scipy takes only whole capacities.
    graph = csr_array((hops * scale).round().astype(np.int32))
    found = np.zeros((size, size))
    for source, target in np.argwhere(~np.eye(size, dtype=bool)).tolist():
        found[source, target] = maximum_flow(graph, source, target).flow_value
    return (found / scale).round().astype(np.int64)
