"""Choosing the model of the macrostates that predicts longer lags best, and its bootstrap.

The bootstrap is Rubin's Bayesian one: each block gets an exponential weight. No block is ever left
out, so a rare macrostate is in every replicate, and the lumping stays fixed.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from ...common.errors import InputError
from ...common.seeds import stream
from ..estimation.counts import row_of_entries, tidy
from ..estimation.linear import linked_groups
from ..estimation.model import MarkovModel
from ..estimation.reversible import reversible_flows, symmetrised_flows
from ..evaluation.bootstrap import BLOCK_TIMESCALES, Blocks, cut_blocks
from ..evaluation.evidence import lumped
from ..evaluation.intervals import Estimate, estimate_of
from ..lumping import Lumping
from ..trajectories import Floats, Ints, Trajectories, as_trajectories
from .estimators import balanced, excess_visits, hummer_szabo, summed_flows, unmixing, with_memory
from .events import bottlenecks, crossings, most_crossings
from .observations import Observations, in_longer_groups, observe, passage_times
from .projection import Projection
from .summary import MAX_KINETIC_MACROSTATES, Counted, MacroKinetics, Validation

SUMMED_FLOWS, HUMMER_SZABO = "the summed flows", "Hummer and Szabo's projection"

_STEPS = np.array([1, 2, 3, 5, 8, 10, 20, 30, 50, 100, 200, 500, 1000, 2000])
_FIT_STEPS = np.array([1, 2, 3, 5, 8, 20, 50])
# A fit at long lags blurs the faster processes, so its lags must be far below the slowest one.
_USUAL_FIT, _FITS_PER_TIMESCALE = 8, 20
_LEAST_HORIZON, _LEAST_WINDOWS = 10, 10
# A later fit is noisier, so it must lower the error by this factor to displace an earlier one.
_CLEAR_GAIN = 0.95
_LEAST_SIGNAL = 5


@dataclass(frozen=True)
class Fit:
    """The chosen model, and what its replicates need. `labels` follow the model's chain."""

    name: str
    projection: Projection
    validation: Validation
    labels: Ints
    observations: Observations | None
    memory_steps: Ints | None
    basis: Floats | None


def macro_kinetics(
    model: MarkovModel,
    lumping: Lumping,
    trajectories: Trajectories | Iterable[ArrayLike] | None = None,
    bootstraps: int = 100,
    seed: int = 0,
) -> MacroKinetics:
    """Return the kinetics of a lumping, from the model that predicts the longer lags best.

    The candidates are the summed flows, Hummer and Szabo's projection, and a model with memory
    (IGME) that is fitted at several pairs of lags.

    Parameters
    ----------
    model : MarkovModel
        The microstate model.
    lumping : Lumping
        From 2 to 100 macrostates, each of which holds a microstate of `model`.
    trajectories : Trajectories or list of ndarray, optional
        The microstate trajectories that `model` was estimated from. Without them nothing can be
        validated or counted, and the result is Hummer and Szabo's projection.
    bootstraps : int
        The number of replicates behind the 68% intervals.
    seed : int
        Seeds the replicates.

    Returns
    -------
    MacroKinetics
        Times are in frames.

    Notes
    -----
    The candidates are tested at lags beyond all the fits, up to twice the slowest timescale.
    Hummer and Szabo's projection is the first choice, and each later candidate must lower the error
    by 5% to replace the choice so far.

    The model with memory is fitted at 1 and 2, 2 and 3, 3 and 5, and 5 and 8 lags, and at up to 50
    for very slow systems. A process that has died away by then is fitted at the last lags that show
    it. Mislabelled frames make a rare macrostate seem commoner. If all processes last over six
    lags, the counts of three labels in a row correct for that, so a population can differ from its
    share of the frames.

    The projection and the model with memory can have small negative entries. Transition
    probabilities, passage times and pathways therefore come from the nearest chain without them;
    see `Projection.flows`. On villin, its three slowest timescales are within 4% of the model's,
    but for diffusion with no barrier they can be a quarter shorter.

    The intervals hold the lumping and the choice of model fixed, and are stretched where needed to
    include the value itself. In a counted passage time, a wait that the end of a run cuts short is
    continued with the mean wait from the last core that the run visited.

    Examples
    --------
    >>> from skerry import msm
    >>> run = ([0, 1] * 10 + [2, 3] * 10) * 50
    >>> model = msm.estimate(run, lag=1)
    >>> kinetics = msm.macro_kinetics(model, msm.Lumping([0, 1, 2, 3], [0, 0, 1, 1]), [run])
    >>> int(kinetics.counted.passages[0, 1])
    50
    """
    data = None if trajectories is None else as_trajectories(trajectories)
    blocks = cut_blocks(model, data) if data else None
    fit = choose_model(model, lumping, data, blocks)
    return summarise(model, fit, [refit(model, fit, blocks, seed, range(bootstraps))], seed)


def choose_model(
    model: MarkovModel, lumping: Lumping, trajectories: Trajectories | None, blocks: Blocks | None
) -> Fit:
    """Fit every candidate, and keep the one with least error at the lags beyond all the fits."""
    labels, flows, lag = model.chain_labels(lumping), model.chain.flows, model.lag
    if not 2 <= lumping.macrostates <= MAX_KINETIC_MACROSTATES:
        raise InputError(
            f"kinetics need from 2 to {MAX_KINETIC_MACROSTATES} macrostates, "
            f"not {lumping.macrostates:,}"
        )
    if labels.max() + 1 < lumping.macrostates:
        raise InputError(
            "some macrostates hold no connected microstate: number the others from 0, without gaps"
        )
    basis = excess_visits(flows, labels)
    candidates = {
        HUMMER_SZABO: hummer_szabo(flows, labels, lag, basis),
        SUMMED_FLOWS: summed_flows(flows, labels, lag),
    }
    steps, seen, errors, fits = _STEPS[:0], None, {}, {}
    if trajectories and blocks:
        steps = _steps_for(trajectories, lag)
        seen = observe(model, labels, trajectories, blocks, steps)
        counts = seen.transitions.sum(axis=0)
        memories, slowest = _memory_fits(counts, steps, lag, _slowest(candidates[HUMMER_SZABO]))
        for used, memory in memories:
            name = f"a model with memory (IGME at {used[-2]} and {used[-1]} lags)"
            candidates[name], fits[name] = memory, used
        checked = np.count_nonzero(steps <= max(_LEAST_HORIZON, 2 * slowest))
        steps, counts = steps[:checked], counts[:checked]
        seen = seen._replace(transitions=seen.transitions[:, :checked])
        if not blocks.whole:
            seen = in_longer_groups(seen, BLOCK_TIMESCALES * slowest * lag)
        errors = {name: _errors(x, steps, counts) for name, x in candidates.items()}
    judged = steps > max((used[-1] for used in fits.values()), default=1)
    best = HUMMER_SZABO
    for name, error in errors.items():
        if error[judged].sum() < _CLEAR_GAIN * errors[best][judged].sum():
            best = name
    if seen and best in fits:
        candidates[best] = replace(candidates[best], rotation=unmixing(seen.triples))
    return Fit(
        best,
        candidates[best],
        Validation(steps, judged, errors),
        labels,
        seen,
        fits.get(best),
        basis if best == HUMMER_SZABO else None,
    )


def refit(
    model: MarkovModel, fit: Fit, blocks: Blocks | None, seed: int, numbers: range
) -> Projection:
    """Return a stack of the chosen model, fitted again in each of these replicates."""
    found = []
    if fit.memory_steps is not None and fit.observations:
        tallies = fit.observations.transitions[:, np.isin(fit.validation.steps, fit.memory_steps)]
        for counts in np.tensordot(_weights(seed, numbers, len(tallies)), tallies, 1):
            found.append(with_memory(counts, fit.memory_steps, model.lag) or fit.projection)
        return Projection.stack(found, fit.projection)
    reversible, groups = model.chain.estimator == "reversible", linked_groups(model.chain.flows)
    for number in numbers:
        drawn = _reweighted(model, fit.labels, blocks, stream(seed, "kinetics", number))
        flows = reversible_flows(drawn, groups) if reversible else symmetrised_flows(drawn)
        if fit.basis is None:
            found.append(summed_flows(flows, fit.labels, model.lag))
        else:
            found.append(hummer_szabo(flows, fit.labels, model.lag, fit.basis))
    return Projection.stack(found, fit.projection)


def summarise(
    model: MarkovModel, fit: Fit, replicates: Sequence[Projection], seed: int
) -> MacroKinetics:
    """Combine the model and its replicates from `refit` with what is counted in the data."""
    projection, stack = fit.projection, Projection.stack(replicates, fit.projection)
    counts, summed = (
        lumped(x, fit.labels) for x in (model.chain.counts.effective, model.chain.flows)
    )
    if fit.memory_steps is not None:  # With a sink, its populations are far from the microstates'.
        summed = balanced(counts, projection.shares)
    flows, seen = projection.flows(summed), fit.observations
    # Recrossings inflate the observed transitions, and sinks the expected ones. Use the fewer.
    expected = counts.sum(axis=1, keepdims=True) * flows / flows.sum(axis=1, keepdims=True)
    both = [x * (1 - np.eye(len(x))) for x in (seen.hops if seen else counts, expected)]
    crossed = [
        [crossings(hops, mode, projection.populations) for mode in projection.eigenvectors]
        for hops in map(tidy, both)
    ]
    processes = zip(projection.eigenvectors, projection.eigenvalues, strict=True)
    crossed.append(
        [most_crossings(*x, projection.populations, counts.sum(axis=1)) for x in processes]
    )
    return MacroKinetics(
        fit.name,
        projection,
        stack,
        flows,
        stack.flows(summed),
        fit.validation,
        _counted(seen, seed, len(stack.populations)) if seen else _uncounted(counts),
        expected,
        np.min([bottlenecks(hops) for hops in both], axis=0),
        np.min(crossed, axis=0).round().astype(np.int64),
    )


def _memory_fits(
    counts: Floats, steps: Ints, lag: int, slowest: float
) -> tuple[list[tuple[Ints, Projection]], float]:
    """Return the fits worth judging, with the steps that each used, and the slowest timescale.

    Wrong labels make the microstates' `slowest` far too short, so every fit may raise it.
    """
    fits = []
    for last in _FIT_STEPS[1:][_FIT_STEPS[1:] < steps[-1]]:
        if last > max(_USUAL_FIT, min(slowest, steps[-1]) / _FITS_PER_TIMESCALE):
            break
        used = np.isin(steps, _FIT_STEPS) & (steps <= last)
        memory = with_memory(counts[used], steps[used], lag)
        if memory and memory.eigenvalues[0] < 1:
            fits.append((steps[used], memory))
            slowest = max(slowest, _slowest(memory))
    if not fits:
        return fits, slowest
    # Between close lags, recrossings can hide a slow decay. Such a fit could only win by luck.
    last_fit = fits[-1][1]
    noise = (1 - np.sum(last_fit.amplitudes[:, 0] ** 2)) / np.sqrt(counts[0].sum() / lag)
    shortest = _LEAST_SIGNAL * noise * _slowest(last_fit)
    return [x for x in fits[:-1] if x[0][-1] - x[0][-2] >= shortest] + fits[-1:], slowest


def _slowest(projection: Projection) -> float:
    """Return the slowest timescale in lags."""
    return float(np.nan_to_num(projection.timescales[0])) / projection.lag


def _steps_for(trajectories: Trajectories, lag: int) -> Ints:
    """Return the numbers of lags that the runs are long enough to check."""
    starts, stops = trajectories.stretches()
    windows = np.array([(stops - starts - step * lag).clip(min=0).sum() for step in _STEPS])
    ample = windows >= np.maximum(windows[0] / 4, _LEAST_WINDOWS * _STEPS * lag)
    return np.compress(ample | (_STEPS == 1), _STEPS)


def _errors(projection: Projection, steps: Ints, counts: Floats) -> Floats:
    predicted = np.array([projection.predict(step) for step in steps.tolist()])
    misses = np.abs(predicted * counts.sum(axis=2, keepdims=True) - counts).sum(axis=(1, 2))
    errors: Floats = misses / (2 * counts.sum(axis=(1, 2))).clip(min=1)
    return errors


def _weights(seed: int, numbers: range, groups: int) -> Floats:
    draws = [stream(seed, "kinetics", number).exponential(size=groups) for number in numbers]
    return np.reshape(draws, (len(numbers), groups))


def _reweighted(
    model: MarkovModel, labels: Ints, blocks: Blocks | None, random: np.random.Generator
) -> csr_array:
    """Return the microstate counts with a random weight on each block, or each effective count."""
    counts = model.chain.counts
    if blocks is None:
        parts = np.ceil(counts.matrix.data / counts.redundancy)
        values = counts.matrix.data * random.gamma(parts) / parts
        # Sliding windows spread one crossing over many entries, whose own weights average out. So
        # each pair of macrostates also gets a weight, with the variance that is still missing.
        pairs = np.int64(len(labels)) * labels[row_of_entries(counts.matrix)]
        pairs = np.unique(pairs + labels[counts.matrix.indices], return_inverse=True)[1]
        data = counts.matrix.data
        missing = np.bincount(pairs, data * (counts.redundancy - data / parts))
        variance = (missing / np.bincount(pairs, data) ** 2).clip(1e-12, 1)
        values *= random.gamma(1 / variance, variance)[pairs]
    else:
        # Transitions across a cut are in no block, and keep their weight of 1.
        change = random.exponential(size=blocks.tallies.shape[0]) - 1
        values = counts.matrix.data + change @ blocks.tallies
    return csr_array((values, counts.matrix.indices, counts.matrix.indptr), counts.matrix.shape)


def _uncounted(counts: Floats) -> Counted:
    """A count matrix shows no passages, and no lag but its own."""
    size = len(counts)
    staying, times = (Estimate(*np.full((3, rows, size), np.nan)) for rows in (0, size))
    shares = counts.sum(axis=1) / counts.sum()
    return Counted(shares, staying, times, np.zeros((size, size), np.int64))


def _counted(seen: Observations, seed: int, bootstraps: int) -> Counted:
    groups = len(seen.waits)
    weights = np.vstack([np.ones(groups), _weights(seed, range(bootstraps), groups)])

    stays, starts = seen.transitions.diagonal(axis1=2, axis2=3), seen.transitions.sum(axis=3)
    with np.errstate(invalid="ignore"):  # No run may go on for so long from some macrostate.
        staying = np.tensordot(weights, stays, 1) / np.tensordot(weights, starts, 1)
    times = passage_times(seen, weights)
    return Counted(
        seen.frames / seen.frames.sum(),
        estimate_of(staying[0], staying[1:]),
        estimate_of(times[0], times[1:]).where(np.isfinite(times[0])),
        seen.passages,
    )
