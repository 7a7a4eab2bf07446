"""Ways to choose the number of macrostates: by the slow processes, and the paper's."""

from dataclasses import replace

import numpy as np

from ...common.errors import InputError
from ..estimation.model import MarkovModel
from ..kinetics.processes import Processes, slow_processes
from ..trajectories import Floats
from .bace import Bace
from .hneg import Candidate, Hneg, best_candidate
from .mpp import Mpp

SEARCH_LIMIT = 100

# Ratios of one timescale to the next. Across a wide gap lies motion of another kind.
_WIDE_GAP, _CLEAR_GAP = 3.0, 1.3
_USUAL_PROCESSES, _MOST_PROCESSES = 23, 95


def size_by_slow_processes(model: MarkovModel) -> int:
    """Return the smallest number of macrostates that holds the resolved slow processes.

    Slow processes usually shade into a continuum of quicker ones, which no small model can hold.
    So those count that stand above a gap in the timescales. Of the gaps below the second process,
    it takes the last threefold one, or else the last of 1.3-fold, or else the widest. Unresolved
    processes are held too if they are slower than a resolved one, or if none is resolved.

    Parameters
    ----------
    model : MarkovModel
        The microstate model.

    Returns
    -------
    int
        From 2 to 95, or 1 for a model of one microstate.
    """
    processes = slow_processes(model, _USUAL_PROCESSES)
    if np.count_nonzero(processes.slow) == _USUAL_PROCESSES:
        longer = slow_processes(model, _MOST_PROCESSES)
        if (_gaps(longer, _MOST_PROCESSES)[_USUAL_PROCESSES - 1 :] >= _WIDE_GAP).any():
            return _size_holding(longer, _MOST_PROCESSES)
    return min(_size_holding(processes, _USUAL_PROCESSES), len(model.states))


def _gaps(processes: Processes, asked: int) -> Floats:
    """Return each timescale over the next, or 0 where a gap would part no slow process."""
    scales = processes.timescales / processes.lag
    # Below a third of a lag, timescales are noise. What follows the last one is not known.
    following = np.r_[scales[1:], np.inf if len(scales) == asked else 0].clip(min=1 / 3)
    gaps = scales / following[: len(scales)]
    # A group of similar processes is not cut in two where it passes four lags.
    group = np.cumsum(np.r_[False, gaps >= _CLEAR_GAP])[: len(scales)]
    slow = np.isin(group, group[processes.slow]) | (gaps >= _WIDE_GAP)
    return np.where(slow & (scales > 1), gaps, 0)


def _size_holding(processes: Processes, asked: int) -> int:
    gaps = _gaps(processes, asked)[1:]
    held = 1
    if widest := gaps.max(initial=0):
        enough = next(least for least in (_WIDE_GAP, _CLEAR_GAP, widest) if least <= widest)
        held = 2 + int(np.flatnonzero(gaps >= enough)[-1])
    resolved = np.flatnonzero(processes.resolved[:held])
    return 2 + int(resolved[-1]) if len(resolved) else 1 + held


def size_by_hneg(model: MarkovModel, hneg: Hneg | None = None) -> int:
    """Return the size of the HNEG lumping with the most evidence.

    Parameters
    ----------
    model : MarkovModel
        The microstate model.
    hneg : Hneg, optional
        Its settings; by default, the paper's grid for proteins.

    Returns
    -------
    int
        The number of macrostates.
    """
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
    """Return the M, from 2 to `most`, with the largest drop after the Mth eigenvalue.

    Parameters
    ----------
    model : MarkovModel
        The microstate model.
    most : int
        The largest size to consider.

    Returns
    -------
    int
        The number of macrostates.
    """
    gaps = -np.diff(model.chain_spectrum(most + 1).values.clip(min=0))[1:]
    return 2 + int(gaps.argmax()) if len(gaps) else len(model.states)


def size_by_bace_jump(model: MarkovModel, most: int = SEARCH_LIMIT) -> int:
    """Return the M, from 2 to `most`, whose next merge's log Bayes factor jumps by most.

    Parameters
    ----------
    model : MarkovModel
        The microstate model.
    most : int
        The largest size to consider.

    Returns
    -------
    int
        The number of macrostates.
    """
    # Adding one nat keeps the ratios of factors near zero from counting.
    factors = 1 + Bace().tree(model).heights[::-1][:most]
    return 2 + int((factors[:-1] / factors[1:]).argmax()) if len(factors) > 1 else len(model.states)


def size_by_bace_threshold(model: MarkovModel, log_bayes_factor: float) -> int:
    """Return how many macrostates are left when BACE's next merge would exceed this factor.

    Parameters
    ----------
    model : MarkovModel
        The microstate model.
    log_bayes_factor : float
        In nats.

    Returns
    -------
    int
        The number of macrostates.
    """
    factors = Bace().tree(model).heights
    return len(factors) + 1 - int(np.argmax(np.r_[factors > log_bayes_factor, True]))


def size_by_q_min(model: MarkovModel, q_min: float, mpp: Mpp | None = None) -> int:
    """Return how many macrostates MPP leaves at `q_min`.

    Parameters
    ----------
    model : MarkovModel
        The microstate model.
    q_min : float
        The least self-transition probability, from 0 to 1.
    mpp : Mpp, optional
        Its other settings.

    Returns
    -------
    int
        The number of macrostates.
    """
    heights = replace(mpp or Mpp(), q_min=q_min).tree(model).heights
    return 1 + int(np.count_nonzero(heights > q_min))
