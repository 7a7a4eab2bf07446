"""The tables that the contacts and classify jobs share."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ...engine.circuits import intercepts, rules
from ...engine.circuits.scores import RELIABILITY_BINS, Tally, entries
from ...engine.circuits.trained import Trained
from ..contract import Table
from ..report.cells import stacked
from .islands import island_tables
from .scorecard import scorecard_table

TOP_FEATURES = 12


def circuit_tables(trained: Sequence[Trained], tally: Tally | None) -> dict[str, Table]:
    """Return the tables, by name. `tally` is None if there were no rows to test on."""
    tables = {
        "feature_usage": usage_table(trained[0]),
        "network_sizes": sizes_table(trained),
        "rules": _rules_table(trained),
        "fitness": _fitness_table(trained),
    }
    if trained[0].short:
        tables["scorecard"] = scorecard_table(trained[0].short[0])
    if len(trained) > 1:
        tables["treatment_usage"] = _stacked((one, usage_table(one)) for one in trained)
        tables["top_features"] = top_features_table(trained)
    if tally is not None:
        tables["committee_scores"] = scores_table(trained, tally)
        if trained[0].committee.calibrated:
            tables["reliability"] = reliability_table(trained, tally)
    return tables | island_tables(trained)


def usage_table(trained: Trained, most: int | None = None) -> Table:
    order = trained.ranked_features()[:most]
    return {
        "feature": [trained.committee.features[feature] for feature in order],
        "networks": trained.usage.wired[order],
        "effective_networks": trained.usage.effective[order],
    }


def sizes_table(trained: Sequence[Trained]) -> Table:
    """The paper's Tables 8 and 9."""
    parts = []
    for one in trained:
        usage = one.usage
        counts = {  # Leave out the features that a rerun could not use, which sort first.
            "networks_per_feature": np.sort([usage.wired, usage.effective])[:, -one.offered :],
            "bits_per_network": np.array([usage.wired_bits, usage.effective_bits]),
            "features_per_network": np.array([usage.wired_features, usage.effective_features]),
        }
        table: dict[str, Any] = {"counting": ["wired", "effective"], "features": [one.offered] * 2}
        for name, values in counts.items():
            held = values if values.size else np.zeros((2, 1))
            table[f"mean_{name}"] = held.mean(axis=1)
            table[f"median_{name}"] = np.median(held, axis=1)
        parts.append((one, table))
    return _stacked(parts)


def top_features_table(trained: Sequence[Trained]) -> Table:
    """The paper's Tables 10 and 11: how many treatments share each of the most used features."""
    tops = [(one, usage_table(one, TOP_FEATURES)) for one in trained]
    shared = Counter(feature for _, top in tops for feature in top["feature"])
    return _stacked(
        (one, {**top, "treatments_with_it": [shared[feature] for feature in top["feature"]]})
        for one, top in tops
    )


def scores_table(trained: Sequence[Trained], tally: Tally) -> Table:
    """The data of the paper's Figures 1 to 7 and 12."""
    rows = [(entry, size) for entry in entries(trained) for size in entry.sizes]
    return {
        "treatment": [trained[entry.treatment].name for entry, _ in rows],
        "updates": [entry.updates for entry, _ in rows],
        "networks": [size for _, size in rows],
        **tally.measures(),
    }


def reliability_table(trained: Sequence[Trained], tally: Tally) -> Table:
    parts = []
    for one, bins in zip(trained, tally.reliability, strict=True):
        filled = np.flatnonzero(bins[:, 0])
        rows, given, true = bins[filled].T
        table = {"from": filled / RELIABILITY_BINS, "rows": rows.astype(np.int64)}
        parts.append((one, table | {"probability": given / rows, "observed": true / rows}))
    return _stacked(parts)


def _rules_table(trained: Sequence[Trained]) -> Table:
    parts = []
    for one in trained:
        found = intercepts(one.committee) + rules(one.committee)
        table: Table = {
            "network": np.array([rule.network + 1 for rule in found], np.int64),
            "effect": [rule.effect for rule in found],
            "weight": np.array([rule.weight for rule in found], np.float32),
            "condition": [rule.condition for rule in found],
        }
        parts.append((one, table))
    return _stacked(parts)


def _fitness_table(trained: Sequence[Trained]) -> Table:
    parts = []
    for one in trained:
        if one.history is not None:
            values = one.history.values
            table: Table = {
                "updates": one.history.updates,
                "measure": [one.history.label] * values.shape[1],
                "lowest": values.min(axis=0),
                "mean": values.mean(axis=0),
                "highest": values.max(axis=0),
            }
            parts.append((one, table))
    return _stacked(parts)


def _stacked(parts: Iterable[tuple[Trained, Table]]) -> Table:
    return stacked({one.name: table for one, table in parts})
