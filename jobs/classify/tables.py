"""The classify job's tables."""

import numpy as np

from ...engine.measures import Measures
from ..circuits.tables import circuit_tables
from ..contract import Table
from .results import Assessment, ClassifyResults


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
    return found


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
