"""What `refined` and `evolved` maximise, and the climb that they share.

The objective is the evidence's Dirichlet chain term plus plug-in emissions, ``-sum_I c_I ln c_I``.
The evidence's own emission prior would reward grouping states by how often they are visited.
Among thousands of rare states any search can fit noise, so a prior on lumpings,
``sum_I ln (m_I - 1)!`` for macrostates of `m_I` microstates, charges for splits that earn little.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaln, xlogy

from ..estimation.counts import Counts, row_of_entries, tidy
from ..estimation.model import MarkovModel
from ..evaluation.evidence import log_rising, lumped
from ..trajectories import Floats, Ints
from .sweep import (
    FLOW,
    MEMBERS,
    OUT,
    OWN_COUNT,
    OWN_FLOW,
    TABLE_SIZE,
    Graph,
    Limits,
    Scoring,
    Scratch,
    Sums,
    sweep,
)

_MAX_SWEEPS = 200
_RARE_BELOW = 5
# The penalty starts this share above a floor, so that a climb comes to rest on the right side.
_MARGIN = 0.01
# At the floor, and beyond, 1% of a timescale costs this many nats for every 100 effective counts.
_PRICE = 0.5


@dataclass(frozen=True)
class Landscape:
    """The lumpings of some nodes, which are microstates or groups of them.

    `counts` are raw, and each weighs `weight`. `prior` is the pseudo-count per transition, and
    `pull` weighs the prior on lumpings. A lumping pays a penalty where a timescale of its summed
    `flows` is near or below its floor, in lags.
    """

    counts: csr_array
    flows: csr_array
    graph: Graph
    weight: float
    prior: float
    pull: float
    floors: Floats = field(default_factory=lambda: np.zeros(0))

    @classmethod
    def of(cls, model: MarkovModel, prior: float, size_prior: float) -> "Landscape":
        """Return the landscape of a model's microstates, with no floors."""
        counts, flows = model.chain.counts, model.chain.flows
        graph = model.derived(
            "graph", lambda: _graph(counts.matrix, flows, np.ones(flows.shape[0]))
        )
        pull = min(1.0, size_prior * model.derived("noise", lambda: noise_scale(counts)))
        return cls(counts.matrix, flows, graph, 1 / counts.redundancy, float(prior), pull)

    def coarsened(self, groups: Ints) -> "Landscape":
        """Return the landscape of the lumpings that keep each of `groups` together."""
        joined = csr_array((np.ones(len(groups)), groups, np.arange(len(groups) + 1)))
        counts, flows = (tidy(joined.T.tocsr() @ x @ joined) for x in (self.counts, self.flows))
        graph = _graph(counts, flows, joined.T @ self.graph.sizes[:, MEMBERS])
        return replace(self, counts=counts, flows=flows, graph=graph)

    def sums(self, labels: Ints) -> Sums:
        """Add up the nodes by macrostate."""
        members: Floats = np.bincount(labels, self.graph.sizes[:, MEMBERS]).astype(float)
        return Sums(lumped(self.counts, labels), lumped(self.flows, labels), members)

    def objective(self, sums: Sums) -> float:
        """Return the objective in nats, without the penalty."""
        macro = sums.counts.clip(min=0) * self.weight
        arrivals = macro.sum(axis=0)
        chain = log_rising(self.prior, macro).sum()
        chain -= log_rising(self.prior * len(macro), macro.sum(axis=1)).sum()
        return float(
            chain - xlogy(arrivals, arrivals).sum() + self.pull * gammaln(sums.members).sum()
        )

    def missed(self, flows: Floats) -> Ints:
        """Return the processes whose floors a lumping with these summed flows does not reach."""
        return np.flatnonzero(self._limits(flows).decays > -np.expm1(-1 / self.floors))

    def penalty(self, flows: Floats) -> float:
        """Return what a lumping with these summed flows pays, in nats."""
        return float(self._cost(self._limits(flows).decays))

    def merge_penalties(self, flows: Floats, first: Ints, second: Ints) -> Floats:
        """Estimate the penalty after each merge: every mode takes its mean on the pair."""
        modes, decays = self._limits(flows)[:2]
        populations = np.maximum(flows.sum(axis=1), 1e-300)
        leaving = populations - flows.diagonal()
        share = populations[second] / (populations[first] + populations[second])
        rest = 1 - share
        contrast = share**2 * leaving[first] + rest**2 * leaving[second]
        contrast += 2 * share * rest * flows[first, second]
        steps = (modes[:, first] - modes[:, second]).T ** 2
        lost = steps * (share * populations[first])[:, None]
        forms = decays * (1 - 2 * lost) + steps * contrast[:, None]
        left = 1 - lost  # Of a mode that lives on the pair alone, only rounding errors are left.
        return self._cost(np.where(left > 1e-9, forms / np.maximum(left, 1e-9), 1))

    def climb(self, labels: Ints, sweeps: int = _MAX_SWEEPS) -> tuple[Ints, Sums]:
        """Move nodes to neighbouring macrostates, emptying none, until no move gains."""
        labels, sums = labels.astype(np.int32), self.sums(labels)
        stale, scratch = np.ones(len(labels), bool), Scratch.of(len(sums.flows), len(self.floors))
        for _ in range(sweeps):
            complete, limits = stale.all(), self._limits(sums.flows)
            if not sweep(self.graph, self._scoring, limits, sums, scratch, labels, stale):
                if complete:
                    break
                stale[:] = True
        return labels, sums

    @cached_property
    def _scoring(self) -> Scoring:
        table = gammaln(self.prior + self.weight * np.arange(TABLE_SIZE))
        least = 1e-7 + 1e-13 * self._effective_counts  # Above the rounding error of a gain.
        return Scoring(table, self.prior, self.weight, self.pull, least)

    @cached_property
    def _effective_counts(self) -> float:
        return self.weight * float(self.graph.sizes[:, OUT].sum())

    @cached_property
    def _terms(self) -> tuple[Floats, Floats, float]:
        free, most = (-np.expm1(-1 / (self.floors * x)) for x in (1 + _MARGIN, 1))
        return free, (most - free).clip(min=1e-15), _PRICE * _MARGIN * self._effective_counts / 2

    def _cost(self, decays: Floats) -> Floats:
        free, margins, price = self._terms
        excess = np.maximum((decays - free) / margins, 0)
        cost: Floats = price * np.where(excess < 1, excess**2, 2 * excess - 1).sum(axis=-1)
        return cost

    def _limits(self, flows: Floats) -> Limits:
        if not (count := len(self.floors)):
            return Limits(np.zeros((0, len(flows))), np.zeros(0), *self._terms)
        modes, decays = _slow_modes(flows.tobytes(), len(flows), count)
        return Limits(modes, decays, *self._terms)


@lru_cache(maxsize=1)
def _slow_modes(flows: bytes, size: int, count: int) -> tuple[Floats, Floats]:
    """Return the slowest modes of summed flows, and their decays. A climb often asks twice."""
    matrix = np.ndarray((size, size), buffer=flows)
    scale = np.maximum(matrix.sum(axis=1), 1e-300) ** -0.5
    values, vectors = np.linalg.eigh(matrix * scale * scale[:, None])
    slowest = slice(-2, -2 - count, -1)
    return np.multiply(vectors.T[slowest], scale, order="C"), 1 - values[slowest]


def noise_scale(counts: Counts) -> float:
    """Return what one sighting weighs in the objective, times the share of states that are rare.

    Among rare states one sighting fills a cell, so a typical cell's effective count is the scale on
    which a prior competes with the data. Well-sampled states need no prior.
    """
    totals = counts.matrix.sum(axis=1) / counts.redundancy
    per_cell = totals / np.diff(counts.matrix.indptr).clip(min=1)
    return float(np.median(per_cell) * np.mean(totals < _RARE_BELOW))


def _graph(counts: csr_array, flows: csr_array, members: Floats) -> Graph:
    order = np.random.default_rng(0).permutation(len(members))
    both, between = csr_array(counts + 1j * counts.T)[order], flows[order]
    rows = order.astype(np.int32)[row_of_entries(both)]
    # The flows have the pattern of C + C^T, unless one is too small for a float.
    flowing = between.data if between.nnz == both.nnz else flows[rows, both.indices]
    own = np.flatnonzero(rows == both.indices)
    links = np.column_stack([both.data.real, both.data.imag, flowing])
    totals = counts.sum(axis=1), counts.sum(axis=0), flows.sum(axis=1)
    sizes = np.column_stack([*totals, members, np.zeros((len(members), 2))])
    sizes[rows[own], OWN_COUNT], sizes[rows[own], OWN_FLOW] = links[own, OUT], links[own, FLOW]
    links[own] = 0
    return Graph(both.indptr.astype(np.int32), both.indices.astype(np.int32), links, sizes, order)
