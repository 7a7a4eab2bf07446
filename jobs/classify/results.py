"""What a classify run keeps in results.h5."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ...engine.circuits.scores import Tally
from ...engine.circuits.trained import Trained
from ...engine.measures import Measures
from .training_table import Conventions

MEASURES = "auc", "accuracy", "log_loss"


@dataclass(frozen=True)
class Assessment:
    """The committees on the test table."""

    tally: Tally
    measures: list[Measures]  # one for each committee


@dataclass(frozen=True)
class Leak:
    """Test rows that repeat training rows, and the committees on the other test rows."""

    rows: int
    measures: list[Measures]  # one for each committee; none if no row is left


@dataclass(frozen=True)
class CrossValidation:
    """Scores on folds of the training table, each of shape (folds, `MEASURES`).

    If only one fold was held out, they are the scores on five parts of it.
    """

    folds: int
    rows: int  # that were held out
    together: str  # what stayed within one fold, if anything did
    treatments: dict[str, NDArray[np.float64]]
    sizes: list[NDArray[np.float64]]  # for the main treatment's `by_size`


@dataclass(frozen=True)
class ClassifyResults:
    """`trained[0]` is the committee that predicts."""

    trained: list[Trained]
    seed: int
    notes: list[str]  # what was made of the training table
    influence: NDArray[np.float64] | None  # [features]; None for votes
    test: Assessment | None
    conventions: Conventions = field(default_factory=Conventions)
    leak: Leak | None = None
    test_notes: list[str] = field(default_factory=list)  # what is amiss with the test table
    test_sizes: list[Measures] = field(default_factory=list)  # for the main treatment's `by_size`
    validation: CrossValidation | None = None
    #: For each treatment's full committee, its `pattern_shares` among the training rows.
    backgrounds: list[NDArray[np.float32]] = field(default_factory=list)

    @property
    def tally(self) -> Tally | None:
        return self.test.tally if self.test else None
