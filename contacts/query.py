"""Everything that may be known about a protein whose contacts are to be predicted."""

from dataclasses import dataclass

import numpy as np

from .alignments import Alignment
from .profiles import frequencies, log_odds, sequence_weights
from .residues import Floats32, Indices


@dataclass(frozen=True)
class Query:
    """An alignment with its weights and profile. It holds no coordinates. Make one with `of`.

    Attributes
    ----------
    alignment : Alignment
        The protein and its relatives.
    weights : ndarray of float32, shape (sequences,)
        Sequences that are at least 80% identical share one unit of weight.
    profile : ndarray of float32, shape (length, 21)
        The weighted frequencies of the 20 amino acids and the gap.
    positions : ndarray of int, shape (length,)
        Each residue's place along the chain.
    """

    alignment: Alignment
    weights: Floats32
    profile: Floats32
    positions: Indices

    @classmethod
    def of(cls, alignment: Alignment, positions: Indices | None = None) -> "Query":
        """Weigh an alignment, and make its profile.

        Parameters
        ----------
        alignment : Alignment
            The protein, with or without relatives.
        positions : ndarray of int, shape (length,), optional
            Each residue's place along the chain. By default they are consecutive.

        Returns
        -------
        Query
        """
        weights = sequence_weights(alignment.rows)
        positions = np.arange(len(alignment.sequence)) if positions is None else positions
        return cls(alignment, weights, frequencies(alignment.rows, weights), positions)

    @property
    def name(self) -> str:
        """The protein's id."""
        return self.alignment.name

    @property
    def length(self) -> int:
        """The number of residues."""
        return len(self.positions)

    @property
    def depth(self) -> float:
        """The effective number of sequences."""
        return float(self.weights.sum())

    def scores(self) -> Floats32:
        """Return the (length, 20) log-odds profile in half bits."""
        return log_odds(self.profile, self.depth)
