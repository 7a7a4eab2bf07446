"""What a classify run keeps in results.h5."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...engine.circuits.scores import Tally
from ...engine.circuits.trained import Trained
from .measures import Measures


@dataclass(frozen=True)
class Assessment:
    """The committees on the test table."""

    tally: Tally
    measures: list[Measures]  # one for each committee


@dataclass(frozen=True)
class ClassifyResults:
    """`trained[0]` is the committee that predicts."""

    trained: list[Trained]
    seed: int
    notes: list[str]  # what was made of the training table
    influence: NDArray[np.float64] | None  # [features]; None for votes
    test: Assessment | None

    @property
    def tally(self) -> Tally | None:
        return self.test.tally if self.test else None
