"""The paper's ways to choose the number of macrostates."""

from dataclasses import replace

import numpy as np

from ...common.errors import InputError
from ..estimation.model import MarkovModel
from .bace import Bace
from .hneg import Candidate, Hneg, best_candidate
from .mpp import Mpp

SEARCH_LIMIT = 100


def size_by_hneg(model: MarkovModel, hneg: Hneg | None = None) -> int:
    """Return the size of the HNEG lumping with the most evidence."""
    return size_among((hneg or Hneg()).survey(model))


def size_among(candidates: list[Candidate]) -> int:
    """Return `size_by_hneg` from a finished survey."""
    if not (several := [candidate for candidate in candidates if candidate.macrostates > 1]):
        raise InputError(
            "HNEG finds a single basin at every level, so it cannot choose the number of "
            "macrostates: give a number, or try a shorter lag"
        )
    return best_candidate(several).macrostates


def size_by_eigenvalue_gap(model: MarkovModel, most: int = SEARCH_LIMIT) -> int:
    """Return the M, from 2 to `most`, with the largest drop after the Mth eigenvalue."""
    gaps = -np.diff(model.chain_spectrum(most + 1).values.clip(min=0))[1:]
    return 2 + int(gaps.argmax()) if len(gaps) else len(model.states)


def size_by_bace_jump(model: MarkovModel, most: int = SEARCH_LIMIT) -> int:
    """Return the M, from 2 to `most`, whose next merge's log Bayes factor jumps by most."""
    # Adding one nat keeps the ratios of factors near zero from counting.
    factors = 1 + Bace().tree(model).heights[::-1][:most]
    return 2 + int((factors[:-1] / factors[1:]).argmax()) if len(factors) > 1 else len(model.states)


def size_by_bace_threshold(model: MarkovModel, log_bayes_factor: float) -> int:
    """Return how many macrostates are left when BACE's next merge would exceed this factor."""
    factors = Bace().tree(model).heights
    return len(factors) + 1 - int(np.argmax(np.r_[factors > log_bayes_factor, True]))


def size_by_q_min(model: MarkovModel, q_min: float, mpp: Mpp | None = None) -> int:
    """Return how many macrostates MPP leaves at `q_min`."""
    heights = replace(mpp or Mpp(), q_min=q_min).tree(model).heights
    return 1 + int(np.count_nonzero(heights > q_min))
