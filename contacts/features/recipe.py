"""All that a trained predictor needs to turn a new protein into its features."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ..language_model import LanguageModel
from ..query import Query
from ..residues import Floats32
from ..traits import TraitNetwork, predict_traits
from ..truth import Atom
from .feature_set import FeatureSet, PairFeatures


@dataclass(frozen=True)
class Recipe:
    """How a predictor turns a protein into features.

    Attributes
    ----------
    groups, matrices : list of str
        The groups of features and the names of the user's matrices, as in `FeatureSet`.
    esm_model : str
        The ESM-2 model behind the ``esm`` group.
    atom : {"CB", "CA"}
        The atom that defines a contact.
    aligned : bool
        Whether training had alignments. If it had none, only a protein's own sequence is read.
    trait_networks : list of TraitNetwork
        The networks that predict secondary structure and burial.
    """

    groups: list[str]
    matrices: list[str]
    esm_model: str
    atom: Atom
    aligned: bool
    trait_networks: list[TraitNetwork]

    def features(self, esm_cache: Path | None = None) -> FeatureSet:
        """Return the features to compute."""
        return FeatureSet(self.groups, self.matrices, LanguageModel(self.esm_model, esm_cache))

    def prepare(
        self, query: Query, matrices: Mapping[str, Floats32], esm_cache: Path | None = None
    ) -> PairFeatures:
        """Get a protein ready for scoring.

        Parameters
        ----------
        query : Query
            The protein.
        matrices : mapping of str to ndarray of shape (length, length)
            Your own scores, under the names that they had in training.
        esm_cache : Path, optional
            A folder that keeps ESM-2's attention maps.

        Returns
        -------
        PairFeatures
        """
        if not self.aligned and len(query.weights) > 1:
            alone = replace(query.alignment, rows=query.alignment.rows[:1])
            query = Query.of(alone, query.positions)
        traits = predict_traits(self.trait_networks, query)
        return PairFeatures(self.features(esm_cache), query, traits, matrices)
