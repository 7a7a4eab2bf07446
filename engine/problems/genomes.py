"""Checkpoints hold only real numbers, so genomes of text or complex numbers are stored as bytes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def stored(genome: NDArray[Any]) -> NDArray[Any]:
    return genome if genome.dtype.kind in "biuf" else genome[..., None].view(np.uint8)


def restored(genome: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    return genome if genome.dtype == dtype else genome.view(dtype)[..., 0]
