"""The whole method in one process, for a table that fits in memory."""

import numpy as np
from numpy.typing import ArrayLike

from ..circuits import Committee
from ..circuits.examples import Examples, Schema
from ..driver import Held, InMemory, evolve_islands
from .settings import Evolution
from .training import archipelago, island_factories


def evolve_committee(
    values: ArrayLike,
    labels: ArrayLike,
    features: list[str],
    classes: list[str],
    evolution: Evolution,
    seed: int,
    categories: dict[str, list[str]] | None = None,
) -> Committee:
    """Evolve the islands one after another, and return the committee of their champions.

    Parameters
    ----------
    values : array_like, shape (rows, features)
        The training table. NaN is a missing value.
    labels : array_like of int, shape (rows,)
        Each row's class, as an index into `classes`.
    features, classes : list of str
        The names of the columns and of the classes.
    evolution : Evolution
        The keys of a job file's ``evolution`` block.
    seed : int
        Fixes every random choice.
    categories : dict of str to list of str, optional
        The levels of each categorical feature. Its column holds indices into them.

    Returns
    -------
    Committee
        One network from each island.
    """
    table, schema = np.asarray(values, np.float32), Schema(features, classes, categories or {})
    rows = len(table)
    shard = Held(Examples(table, np.asarray(labels), np.ones(rows, np.float32), np.arange(rows)))
    (factory,) = island_factories(InMemory(), {"main": evolution}, [shard], schema, seed).values()
    (islands,) = evolve_islands(InMemory(), {"main": archipelago(factory, evolution)}).values()
    return factory.committee([island.load().champion for island in islands], schema).compact()
