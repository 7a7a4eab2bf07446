"""What the sections of a lump report share."""

from typing import TypeAlias

import numpy as np

from ...msm.evaluation.intervals import interval
from ...msm.trajectories import Floats
from ..contract import Listing, Plot, Table
from .figures import Series, series_of
from .results import LumpResults

Content: TypeAlias = "list[str | Listing | Table | Plot]"

WIDTH = 6.8


def centres(results: LumpResults, name: str) -> tuple[Floats, Floats, Floats]:
    """Return the bootstrap mean and interval, or the full-data value where there is none."""
    full, replicates = results.measure(name)
    summary = interval(replicates)
    return np.where(np.isnan(summary.mean), full, summary.mean), summary.low, summary.high


def centre_name(results: LumpResults) -> str:
    """Say what `centres` returns."""
    return (
        f"the mean and 68% interval of {results.bootstraps} replicates"
        if results.bootstraps
        else "the values on the full data"
    )


def present(results: LumpResults) -> list[Series]:
    """Return the look of each method that has a lumping."""
    return series_of(list(results.lumpings))


def strip(results: LumpResults, margin: float = 0.9) -> tuple[float, float]:
    """Return the size of a figure with a row per method."""
    return WIDTH, margin + 0.25 * len(results.methods)
