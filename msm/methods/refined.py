"""Local search from other methods' lumpings."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from ..estimation.failures import FAILURES, NumericalError
from ..estimation.model import MarkovModel
from ..lumping import Lumping
from ..trajectories import Ints
from . import Method, lump
from .bace import Bace
from .landscape import Landscape
from .pcca import Pcca
from .pcca_plus import PccaPlus


@dataclass(frozen=True)
class Refined:
    """Moves single microstates while that helps, from each of `starts`, and keeps the best.

    Parameters
    ----------
    starts : tuple of Method
        The methods whose lumpings it starts from.
    prior : float
        The evidence's pseudo-count per transition.
    size_prior : float
        Scales the prior on lumpings, which resists splits that earn little; 0 turns it off.

    Notes
    -----
    The objective is ``Dirichlet chain - sum_I c_I ln c_I + w sum_I ln Gamma(m_I)``, where `c_I` is
    the effective count into macrostate I, and `m_I` its number of microstates. The second term is
    the emissions at their maximum likelihood, so no emission prior can mislead the search. The
    third is the prior on lumpings. Without it, the search divides thousands of rare microstates
    along their noise, and predicts worse than its start. Its weight `w` is `size_prior`, times a
    typical occupied cell of the effective counts, times the share of microstates with under five
    effective counts, and at most 1. So it vanishes for well-sampled models.
    """

    starts: tuple[Method, ...] = (Bace(), Pcca(), PccaPlus())
    prior: float = 1.0
    size_prior: float = 2.0

    def partition(self, model: MarkovModel, macrostates: int) -> Lumping:
        """Lump `model` into so many macrostates, as `Method.partition` describes."""
        landscape, found = Landscape.of(model, self.prior, self.size_prior), []
        for start, lumping in starting_lumpings(model, self.starts, macrostates):
            name = f"refined {start!r} {macrostates} {self.prior} {landscape.pull}"
            (labels,) = model.once(name, partial(_climb, landscape, model.chain_labels(lumping)))
            value = landscape.objective(landscape.sums(labels))
            found.append((value, labels, type(start).__name__))
        _, labels, origin = max(found, key=lambda result: result[0])
        return model.lumping(labels, f"from {origin.upper().replace('PLUS', '+')}")


def starting_lumpings(
    model: MarkovModel, starts: Sequence[Method], macrostates: int
) -> list[tuple[Method, Lumping]]:
    """Return those of `starts` that do not fail, each with its lumping."""
    found = []
    for start in starts:
        try:
            found.append((start, lump(model, start, macrostates)))
        except FAILURES:
            continue  # The other starts will do.
    if not found:
        raise NumericalError("no other method gave a lumping to start from")
    return found


def _climb(landscape: Landscape, labels: Ints) -> list[Ints]:
    return [landscape.climb(labels)[0]]
