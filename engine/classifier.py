"""Evolved circuits as a scikit-learn classifier."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ..common.errors import InputError
from .boosting import Boosting
from .boosting.blocks import deal
from .boosting.influence import influence
from .boosting.settings import MOST_RULES
from .boosting.training import train
from .categories import Vocabulary, encode_levels
from .circuits import Committee
from .circuits.examples import Examples, Schema
from .circuits.usage import feature_usage
from .driver import InMemory
from .frames import categorical_columns, check_numbers, column_text, counting_columns, with_columns
from .islands import Evolution
from .rules import ShortModel, shorten
from .table_checks import are_measurements
from .weights import row_weights


@dataclass(frozen=True)
class _Shard:
    """Some of the rows, copied only while they are needed."""

    whole: Examples
    rows: NDArray[np.intp]

    def load(self) -> Examples:
        return self.whole.take(self.rows)


class CircuitClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A committee of evolved logic circuits, trained as the classify job trains it.

    Parameters
    ----------
    preset : None or "paper"
        "paper" is the method of Chapman et al. 2017. Its probabilities are shares of the votes.
    max_rules : int, optional
        Makes a short model: an intercept and at most so many rules, or so many for each class if
        there are more than two. Left out, the model is the full committee.
    class_weight : dict or "balanced", optional
        How much each class counts. The probabilities are those of a population with such weights.
    trends : bool
        On a small table, averages the gates with a logistic regression, which suits smooth effects.
    islands, population, updates : int, optional
        As in a job file's ``evolution`` block. The defaults depend on `preset`.
    evolution : dict, optional
        Any other keys of that block.
    categorical_features : sequence of int, str or bool, optional
        Columns to take as categories, by position, by name or as a mask. A data frame's columns of
        text or of dtype ``category`` are categories anyway.
    random_state : int, RandomState or None
        An integer is the job file's ``seed``.
    n_jobs : int, optional
        Threads for the default learner's islands; -1 uses all cores. It never changes the result.

    Attributes
    ----------
    committee_ : Committee
        The model that predicts.
    short_model_ : ShortModel or None
        With `max_rules`, the same model with each rule's coverage and recurrence.
    feature_importances_ : ndarray of shape (n_features,)
        Shares of the features' influence on the log-odds or, with the preset, of their usage.
    classes_, n_features_in_, feature_names_in_
        As elsewhere in scikit-learn.

    Notes
    -----
    The default learner works as follows, here and in the classify and contacts jobs.

    **Bits.** A numeric feature gives up to 63 thresholds at its quantiles, with more in the tails.
    Wide tables share about 4,000 bits, at least 3 for each feature, and their 32 strongest features
    keep 63. The quantiles come from up to 32,768 rows, drawn so as to favour rare classes. A
    feature that is constant in those rows gets no bits.

    **Gates.** Each island holds out one eighth of the rows, and adds gates in networks of eight.
    For each gate, rows are drawn in proportion to their remaining error. Six mutations then wire
    the gate's four inputs and rewire the first two. A mutation has `population` offspring, which
    differ in one input. Each is rated under its best truth table, and the fittest is kept. Last,
    each of the 16 input patterns gets a Newton step. Patterns with similar steps share one of up to
    four outputs, whose weight is the step times ``rate``.

    **Pairs.** No single mutation finds two inputs that matter only together, as in an exclusive or.
    An island therefore first tests every pair of features, each split at its median, and gates may
    start from the best four pairs. Beyond 16,384 features, each island tests a random 16,384.

    **Size.** A network must remove 0.04% of the initial held-out log loss. The committee keeps up
    to twice as many networks as is best for one island, because their noise averages out. The
    number of islands is 1,500 x features / rows outside the largest class, kept between 2 and 8.
    With more than two classes, each class is learned against the rest. Beyond 524,288 rows, the
    rows are cut into blocks, and each network is evolved on the next block.

    **Calibration.** One positive slope, and a bias for each class, are fitted to the scores of the
    held-out rows. Training uses each class's mean weight to the power 0.8, and calibration restores
    the full weights.

    **Trends.** A table of up to 5,000 rows also gets a ridge logistic regression, written as one
    network for each class. The held-out rows choose its penalty and its share of the log-odds, with
    a preference for one half. It is left out beyond 256 features and category levels, or fewer if
    there are many rows and classes.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> model = CircuitClassifier(max_rules=3).fit(X[::2], y[::2])
    >>> model.predict_proba(X[1::2]).shape
    (89, 3)
    """

    def __init__(
        self,
        *,
        preset: str | None = None,
        max_rules: int | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        trends: bool = True,
        islands: int | None = None,
        population: int | None = None,
        updates: int | None = None,
        evolution: Mapping[str, Any] | None = None,
        categorical_features: Sequence[int | str] | None = None,
        random_state: Any = 1,
        n_jobs: int | None = None,
    ) -> None:
        self.preset = preset
        self.max_rules = max_rules
        self.class_weight = class_weight
        self.trends = trends
        self.islands = islands
        self.population = population
        self.updates = updates
        self.evolution = evolution
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Evolve the committee.

        Parameters
        ----------
        X : array-like or data frame of shape (rows, features)
            NaN is missing. A frame's column of row numbers, such as ``id`` or ``Unnamed: 0``, is
            left out with a warning.
        y : array-like of shape (rows,)
            The classes. Numbers that look like measurements are refused, but never text.
        groups : array-like of shape (rows,), optional
            Rows that share a group, such as a patient, are held out together.
        sample_weight : array-like of shape (rows,), optional
            How much each row counts beside the others. Rows of weight 0 are left out.

        Returns
        -------
        CircuitClassifier
            This estimator, fitted.
        """
        settings = self._settings()
        self._levels: dict[int, list[str]] = {}
        coded = {}
        for column in categorical_columns(X, self.categorical_features):
            vocabulary = Vocabulary()
            provisional = vocabulary.add(column_text(X, column))
            self._levels[column], coded[column] = vocabulary.settle(provisional)
        X = with_columns(X, coded)
        with np.errstate(over="ignore"):
            values, y = validate_data(self, X, y, **_AS_VALUES)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("the training rows hold only one class")
        classes = list(map(str, self.classes_))
        if self.classes_.dtype.kind in "iuf" and are_measurements(classes, np.bincount(labels)):
            raise InputError(
                f"y has {len(classes)} different numbers, and looks continuous. If it is a "
                "measurement, cut it into a few classes; if these are classes, pass y.astype(str)"
            )

        if self.preset and (sample_weight is not None or self.class_weight is not None):
            raise InputError("weights need the default learner: leave out the preset")
        weights = row_weights(labels, classes, sample_weight, self._class_weights())

        unnamed = [f"x{i}" for i in range(values.shape[1])]
        features = list(getattr(self, "feature_names_in_", unnamed))
        if counting := counting_columns(values, features, coded):
            values = np.where(np.isin(np.arange(len(features)), counting), np.float32(0), values)
        check_numbers(X, features, counting)
        categories = {features[column]: levels for column, levels in self._levels.items()}
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(1 << 31)
        seed = int(seed)
        self.short_model_: ShortModel | None = None
        if isinstance(settings, Evolution):
            from .islands.evolve import evolve_committee

            self.committee_: Committee = evolve_committee(
                values, labels, features, classes, settings, seed, categories
            )
            examples = self.committee_.encoding.encode(values[: settings.examples])
            importances = feature_usage(self.committee_, examples).effective.astype(float)
        else:
            if groups is not None and np.shape(groups) != labels.shape:
                raise InputError("groups needs one entry for each row")
            kept = slice(None) if weights.all() else weights > 0
            values, labels, weights = values[kept], labels[kept], weights[kept]
            dealt, shard_rows = deal(labels, seed)
            if groups is not None:
                dealt = np.unique(np.asarray(groups)[kept], return_inverse=True)[1]
            whole = Examples(values, labels, weights, dealt)
            shards = [_Shard(whole, rows) for rows in shard_rows]
            jobs = self.n_jobs or 1
            stages = InMemory(jobs if jobs > 0 else max(1, (os.cpu_count() or 1) + 1 + jobs))
            schema = Schema(features, classes, categories)
            committee = train(stages, shards, schema, settings, seed, trends=self.trends).committee
            if self.max_rules:
                (self.short_model_,) = shorten(
                    stages, shards, committee, [int(self.max_rules)], seed
                )
                committee = self.short_model_.committee
            self.committee_ = committee
            importances = influence(self.committee_, values, seed)
        self.feature_importances_ = importances / (importances.sum() or 1)
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return each class's probability.

        Parameters
        ----------
        X : array-like or data frame of shape (rows, features)
            The columns of training, in the same order.

        Returns
        -------
        ndarray of shape (rows, classes)
            In the order of `classes_`. With the preset, these are shares of the votes.
        """
        values = self._values(X)
        return self.committee_.probabilities(values)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the likeliest class of each row.

        Parameters
        ----------
        X : array-like or data frame of shape (rows, features)
            The columns of training, in the same order.

        Returns
        -------
        ndarray of shape (rows,)
            Of tied classes, the first in `classes_`.
        """
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def _class_weights(self) -> Mapping[str, float] | str | None:
        if not isinstance(self.class_weight, Mapping):
            return self.class_weight
        names = {label: str(label) for label in self.classes_}
        return {names.get(label, str(label)): one for label, one in self.class_weight.items()}

    def _values(self, X: Any) -> NDArray[np.float32]:
        check_is_fitted(self, "committee_")
        if np.shape(X)[1:] == (self.n_features_in_,) if self._levels else hasattr(X, "iloc"):
            coded = {i: encode_levels(column_text(X, i), one) for i, one in self._levels.items()}
            X = with_columns(X, coded)
        return np.asarray(validate_data(self, X, reset=False, **_AS_VALUES))

    def _settings(self) -> Boosting | Evolution:
        if self.preset not in (None, "paper"):
            raise InputError(f"preset must be None or 'paper', not {self.preset!r}")
        if self.max_rules is not None and self.max_rules not in range(1, MOST_RULES + 1):
            raise InputError(f"max_rules must be a whole number from 1 to {MOST_RULES}")
        if self.max_rules and self.preset:
            raise InputError("max_rules needs the default learner: leave out the preset")
        sizes = {"islands": self.islands, "population": self.population, "updates": self.updates}
        keys = {**(self.evolution or {}), **{k: v for k, v in sizes.items() if v is not None}}
        try:
            return Evolution(**keys) if self.preset else Boosting(**keys)
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(": ".join(map(str, (*first["loc"], first["msg"])))) from None


_AS_VALUES = {"dtype": np.float32, "ensure_all_finite": False}
