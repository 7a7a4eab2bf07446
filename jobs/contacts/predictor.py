"""A trained contact predictor: what a run keeps, and what a shipped model is."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ...common.errors import InputError
from ...contacts import language_model
from ...contacts.alignments import Alignment
from ...contacts.features import PairFeatures, first_map
from ...contacts.features.recipe import Recipe
from ...contacts.language_model.windows import score_in_windows
from ...contacts.query import Query
from ...contacts.residues import GAP, Floats32, Indices
from ...contacts.truth import distant_pairs
from ...engine.circuits import Committee
from ...engine.circuits.trained import ShortModel, committee_named
from ...engine.runtime import read_record
from ...engine.runtime.records import verified_label
from ..runs.stored import model_file
from .settings import SECOND_STAGE

CLASSES = ["apart", "contact"]


@dataclass(frozen=True)
class Named:
    """A treatment's committee."""

    name: str
    committee: Committee
    short: list[ShortModel] = field(default_factory=list)
    teacher: Committee | None = None


@dataclass(frozen=True)
class Predictor:
    """The part of ``results.h5`` that predicts. A shipped model holds just this.

    Attributes
    ----------
    recipe : Recipe
        How a protein's features are made.
    trained : list of Named
        Each treatment's committee, with the main one first.
    second_stage : Named or None
        The committee that corrects the main one's map.
    """

    recipe: Recipe
    trained: list[Named]
    second_stage: Named | None = None

    def committee(self, treatment: str | None = None) -> Committee:
        """Return the committee that reads a pair's features: a treatment's, or the main one."""
        return committee_named(self.trained, None if self._second(treatment) else treatment)

    def _second(self, treatment: str | None) -> Named | None:
        return self.second_stage if treatment in (None, SECOND_STAGE) else None

    def predict(
        self,
        alignment: Alignment,
        matrices: Mapping[str, Floats32] | None = None,
        treatment: str | None = None,
    ) -> Floats32:
        """Score every pair of a protein's residues.

        Parameters
        ----------
        alignment : Alignment
            The protein, with or without relatives.
        matrices : mapping of str to ndarray of shape (length, length), optional
            Your own scores, if the model was trained with them.
        treatment : str, optional
            The treatment whose committee predicts alone. The default is the main one, followed by
            the second stage if the model has one. With "short" or "full", the main treatment's
            short model or its full committee predicts alone.

        Returns
        -------
        ndarray of float32, shape (length, length)
            Symmetric contact probabilities, or shares of the votes under ``preset: paper``. Pairs
            under 6 apart are NaN. ESM-2 reads over 1,022 residues in windows that overlap by half
            or more. A pair's scores are averaged, with less weight near a window's edges, and the
            pairs that share no window are NaN too.
        """
        length = len(alignment.sequence)
        self.check_matrices(matrices or {})

        def score(part: slice) -> Floats32:
            rows = np.ascontiguousarray(alignment.rows[:, part])
            if rows.shape[1] < length:  # Drop the relatives that cover only other windows.
                rows = rows[(rows != GAP).any(axis=1) | (np.arange(len(rows)) == 0)]
            query = Query.of(Alignment(alignment.name, alignment.sequence[part], rows))
            own = {name: matrix[part, part] for name, matrix in (matrices or {}).items()}
            return self._score(treatment, query, own)

        return score_in_windows(score, length, self._window(length))

    def notes(self, name: str, length: int) -> list[str]:
        """Say so if a protein is read in windows."""
        if (width := self._window(length)) >= length:
            return []
        return [
            f"{name} has {length:,} residues, so ESM-2 read it in windows of {width:,}. Pairs "
            f"that share no window are left out; all of them are over {width // 2} apart."
        ]

    def _window(self, length: int) -> int:
        return language_model.MAX_LENGTH if "esm" in self.recipe.groups else length

    def _score(
        self, treatment: str | None, query: Query, matrices: Mapping[str, Floats32]
    ) -> Floats32:
        committee, (i, j) = self.committee(treatment), distant_pairs(query.positions)
        features, names = self.recipe.prepare(query, matrices), self.recipe.features().names()
        totals = pair_totals(committee, features, names, i, j)
        del features  # Its maps are most of the memory.
        if second := self._second(treatment):
            correct(totals, second.committee, query, i, j)
        scores = np.full((query.length, query.length), np.nan, np.float32)
        scores[i, j] = scores[j, i] = contact_scores(committee, totals)
        return scores

    def check_matrices(self, given: Mapping[str, object]) -> None:
        """Refuse unless the matrices are the ones that training had."""
        if set(given) != set(self.recipe.matrices):
            wanted = " ".join(f"--matrix {name}=PATH" for name in self.recipe.matrices)
            raise InputError(f"this model takes {wanted or 'no --matrix'}")


def load_predictor(model: str | Path) -> Predictor:
    """Load a contact predictor.

    Parameters
    ----------
    model : str or Path
        ``contacts``, ``contacts-esm``, ``contacts-esm-650m``, or a finished contacts run's folder.

    Returns
    -------
    Predictor

    Examples
    --------
    >>> protein = Alignment.of_sequence("hairpin", "MKVTYEIKVHNGKEYTVKVEHK")
    >>> load_predictor("contacts").predict(protein).shape
    (22, 22)
    """
    path = model_file(model)
    if verified_label(path) != "contacts":
        raise InputError(f"{model} is not a contacts run")
    return read_record(path, Predictor, verify=False)


def column_order(committee: Committee, names: list[str]) -> slice | list[int]:
    """Return where a committee's features are among `names`."""
    if committee.features == names:
        return slice(None)
    places = {name: at for at, name in enumerate(names)}
    if unknown := [name for name in committee.features if name not in places]:
        raise InputError(f"the committee reads {unknown[0]!r}, which these features do not include")
    return [places[name] for name in committee.features]


def pair_totals(
    committee: Committee, features: PairFeatures, names: list[str], i: Indices, j: Indices
) -> Floats32:
    """Return a committee's totals for some pairs, whose `features` have these `names`."""
    columns, totals = column_order(committee, names), np.empty((len(i), 2), np.float32)
    for rows, values in features.chunks(i, j):
        totals[rows] = committee.totals(values[:, columns])
    return totals


def correct(
    totals: Floats32, second: Committee, query: Query, i: Indices, j: Indices
) -> tuple[Indices, Floats32]:
    """Overwrite the likeliest pairs' `totals` with the second stage's. Return them and their rows.

    Both committees give log-odds, so the other pairs' totals still compare with these.
    """
    chosen, values = first_map.describe_candidates(query, i, j, totals[:, 1] - totals[:, 0])
    totals[chosen] = second.totals(values[:, column_order(second, first_map.NAMES)])
    return chosen, values


def contact_scores(committee: Committee, totals: Floats32) -> Floats32:
    """Return each pair's probability, or else the share of networks that vote for a contact."""
    scores = (
        committee.shares(totals)[:, 1] if committee.calibrated else totals[:, 1] / len(committee)
    )
    return scores.astype(np.float32)
