"""The classify job's tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.folds import mean_and_interval
from ...engine.measures import Measures
from ..circuits.scorecard import size_columns
from ..circuits.tables import circuit_tables
from ..contract import Table
from ..report.cells import stacked
from .results import MEASURES, Assessment, ClassifyResults, CrossValidation


def tables(results: ClassifyResults) -> dict[str, Table]:
    """Return the tables, by name."""
    found = circuit_tables(results.trained, results.tally)
    if results.influence is not None:
        found["influence"] = influence_table(results)
    if results.test:
        classes = results.trained[0].committee.classes
        confusion = results.test.measures[0].confusion
        found["scores"] = scores_table(results, results.test.measures)
        if results.leak and results.leak.measures:
            found["scores_without_repeats"] = scores_table(results, results.leak.measures)
        found["classes"] = classes_table(results, results.test)
        found["confusion"] = {
            "class": [true for true in classes for _ in classes],
            "prediction": classes * len(classes),
            "rows": confusion.ravel(),
        }
    if validation := results.validation:
        found["cross_validation"] = validation_table(validation)
        if validation.folds > 1:
            folds = {"fold": np.arange(1, validation.folds + 1)}
            found["fold_scores"] = stacked(
                {
                    name: folds | dict(zip(MEASURES, scores.T, strict=True))
                    for name, scores in validation.treatments.items()
                }
            )
    if sizes := size_table(results):
        found["accuracy_by_size"] = sizes
    return found


def validation_table(validation: CrossValidation) -> Table:
    """Give each treatment's mean scores over the folds, with their 95% intervals."""
    scores = validation.treatments
    return {"treatment": list(scores), **_intervals(validation, list(scores.values()))}


def size_table(results: ClassifyResults) -> Table:
    """Score the short models and the full committee: on the folds, or else on the test rows."""
    if results.validation and results.validation.sizes:
        scores = _intervals(results.validation, results.validation.sizes)
    elif results.test_sizes:
        rows = [(one.area, one.accuracy, one.log_loss) for one in results.test_sizes]
        scores = dict(zip(MEASURES, zip(*rows, strict=True), strict=True))
    else:
        return {}
    return {**size_columns(results.trained[0]), **scores}


def _intervals(
    validation: CrossValidation, models: Sequence[NDArray[np.float64]]
) -> dict[str, Any]:
    overlap = 1 / (validation.folds - 1) if validation.folds > 1 else 0
    columns: dict[str, Any] = {}
    for at, name in enumerate(MEASURES):
        found = np.array([mean_and_interval(scores[:, at], overlap) for scores in models])
        mean, low, high = found.clip(0, None if name == "log_loss" else 1).T
        columns |= {name: mean, f"{name}_low": low, f"{name}_high": high}
    return columns


def influence_table(results: ClassifyResults, most: int | None = None) -> Table:
    """List the features that move the log-odds, strongest first."""
    changes = np.zeros(0) if results.influence is None else results.influence
    order = np.argsort(-changes, kind="stable")[: np.count_nonzero(changes)][:most]
    features = results.trained[0].committee.features
    return {"feature": [features[i] for i in order], "influence": changes[order].astype(np.float32)}


def scores_table(results: ClassifyResults, measures: list[Measures]) -> Table:
    """Compare the committees on the test rows."""
    return {
        "treatment": [one.name for one in results.trained],
        "networks": [len(one.committee) for one in results.trained],
        "auc": [one.area for one in measures],
        "accuracy": [one.accuracy for one in measures],
        "log_loss": [one.log_loss for one in measures],
    }


def classes_table(results: ClassifyResults, test: Assessment) -> Table:
    """Score the main committee on each class against the rest."""
    main = test.measures[0]
    hits, rows = main.confusion.diagonal(), main.confusion.sum(axis=1)
    with np.errstate(invalid="ignore"):
        return {
            "class": results.trained[0].committee.classes,
            "rows": rows,
            "auc": main.areas,
            "precision": hits / main.confusion.sum(axis=0),
            "recall": hits / rows,
        }
