"""Random streams that depend on a seed and a name, never on a rank or an order."""

import hashlib

import numpy as np


def stream(seed: int, *names: str | int) -> np.random.Generator:
    """Make a random generator that is independent of those with other names.

    Parameters
    ----------
    seed : int
        The job's seed.
    *names : str or int
        What the numbers are for.

    Returns
    -------
    numpy.random.Generator
        The same seed and names give the same numbers, on any rank.

    Examples
    --------
    >>> rng = stream(1, "island", 7)
    """
    digest = hashlib.sha256("\0".join(map(str, (seed, *names))).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))
