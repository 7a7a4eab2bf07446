"""Choosing groups of features, and computing them for any pairs of a protein."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from ..language_model import LanguageModel
from ..query import Query
from ..residues import Floats32, Indices
from . import coevolution, context, esm, pairing, svmcon
from .neighbourhoods import MapStandings, Neighbourhoods

_CHUNK = 16_384  # Pairs handed out at a time.
_PIECE = 1024  # Pairs computed at a time, so that their parts stay in the processor's cache.


@dataclass(frozen=True)
class FeatureSet:
    """Groups of features, and the names of the user's own L x L matrices.

    The context columns come with everything but ``svmcon`` alone, which is the paper's 688.

    Of SVMcon's columns, 621 describe 9 positions around each residue and 5 around their midpoint:
    21 letter frequencies, 3 predicted states, buried, exposed and entropy. The others compare the
    two profiles (3), give the residues' types (10) and contact potentials (3), average the
    residues in between (26), and give the separation (16) and the whole chain's make-up (9).

    The context columns give the predicted traits at a residue, beside it and over its segment (a
    run of one predicted state), the pair's place in the chain and its fit to a hairpin, and maps
    of products of traits. A map named ``share`` is scaled so that each residue gets only its
    predicted number of partners.

    Parameters
    ----------
    groups : list of str, optional
        Any of ``svmcon``, ``coevolution`` and ``esm``. The default is the first two.
    matrices : list of str, optional
        The names of your own matrices.
    language_model : LanguageModel, optional
        The model behind ``esm``.
    """

    groups: list[str] = field(default_factory=lambda: ["svmcon", "coevolution"])
    matrices: list[str] = field(default_factory=list)
    language_model: LanguageModel = field(default_factory=LanguageModel)

    @property
    def has_context(self) -> bool:
        """Whether the context columns are included."""
        return self.groups != ["svmcon"] or bool(self.matrices)

    def names(self) -> list[str]:
        """Name the columns, in order."""
        names = [*svmcon.WINDOW_NAMES, *svmcon.PAIR_NAMES] if "svmcon" in self.groups else []
        if self.has_context:
            names += context.NAMES + pairing.NAMES
        if "coevolution" in self.groups:
            names += coevolution.NAMES
        if "esm" in self.groups:
            names += esm.names(*self.language_model.shape())
        for name in self.matrices:
            names += Neighbourhoods.names([f"matrix {name}"]) + MapStandings.names(f"matrix {name}")
        return names


@dataclass(frozen=True)
class Sample:
    """Features of chosen pairs, kept small: the 621 window columns are rebuilt on demand."""

    i: Indices
    j: Indices
    residues: Floats32 | None
    columns: Floats32

    @property
    def width(self) -> int:
        """The number of features."""
        return int(self.columns.shape[1]) + (
            0 if self.residues is None else len(svmcon.WINDOW_NAMES)
        )

    def values(self, out: Floats32 | None = None) -> Floats32:
        """Return (pairs, features), in `out` if it is given."""
        out = np.empty((len(self.i), self.width), np.float32) if out is None else out
        if self.residues is not None:
            svmcon.fill_windows(self.residues, self.i, self.j, out)
        out[:, self.width - self.columns.shape[1] :] = self.columns
        return out


class PairFeatures:
    """One protein, ready to give the features of any pairs.

    Parameters
    ----------
    features : FeatureSet
        The features to compute.
    query : Query
        The protein.
    traits : ndarray of float, shape (length, 13)
        Its traits, from `predict_traits`.
    matrices : mapping of str to ndarray of shape (length, length), optional
        Your own scores, under the names in `features`.
    """

    def __init__(
        self,
        features: FeatureSet,
        query: Query,
        traits: Floats32,
        matrices: Mapping[str, Floats32] | None = None,
    ) -> None:
        self._residues: Floats32 | None = None
        self._parts: list[Callable[[Indices, Indices], Floats32]] = []
        if "svmcon" in features.groups:
            self._residues = svmcon.residue_table(query, traits)
            self._parts.append(svmcon.PairColumns(query, self._residues))
        if features.has_context:
            self._parts.append(context.ContextColumns(query, traits))
            self._parts.append(pairing.pairing_columns(query, traits))
        if "coevolution" in features.groups:
            self._parts.append(coevolution.CoevolutionColumns(query))
        if "esm" in features.groups:
            self._parts.append(esm.EsmColumns(query, features.language_model))
        for name in features.matrices:
            matrix = (matrices or {})[name]
            self._parts += [Neighbourhoods([matrix]), MapStandings(matrix)]

    def sample(self, i: Indices, j: Indices) -> Sample:
        """Compute the features of some pairs.

        Parameters
        ----------
        i, j : ndarray of int, shape (pairs,)
            Query positions, counted from 0, with i < j.

        Returns
        -------
        Sample
            A compact form, whose `values` has the shape (pairs, features).
        """
        return Sample(i, j, self._residues, np.hstack([part(i, j) for part in self._parts]))

    def chunks(self, i: Indices, j: Indices) -> Iterator[tuple[slice, Floats32]]:
        """Yield slices of the pairs with their values, which the next item overwrites."""
        values = np.empty((min(len(i), _CHUNK), self.sample(i[:0], j[:0]).width), np.float32)
        for first in range(0, len(i), _CHUNK):
            end = min(first + _CHUNK, len(i))
            for at in range(first, end, _PIECE):
                piece = slice(at, at + _PIECE)
                self.sample(i[piece], j[piece]).values(values[at - first :][: len(i[piece])])
            yield slice(first, end), values[: end - first]
