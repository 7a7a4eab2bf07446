"""The evolve job's tables, and the champions' own files."""

import itertools
import json
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, BinaryIO

import numpy as np

from ...engine.driver.history import by_island
from ...engine.problems.comparison import estimate, holm_adjusted, paired_difference
from ...engine.problems.trials import standard_error
from ..contract import Table
from ..report.cells import stacked
from ..report.evolution import IslandColumns
from .results import Champion, EvolveResults


def tables(results: EvolveResults) -> dict[str, Table]:
    made = {
        "champions": champions(results),
        "treatments": treatments(results),
        "statistics": stacked(statistics(results)),
        "descent": stacked(descent(results)),
    }
    if len(results.treatments) > 1:
        made["differences"] = differences(results)
    if results.is_world:
        made["knockouts"] = _columns(
            {"treatment": one.treatment, "island": one.island} | row
            for one in results.champions
            for row in _knockout_rows(one)
        )
    return made


def champions(results: EvolveResults) -> Table:
    return _columns(
        {
            "treatment": one.treatment,
            "island": one.island,
            "fitness": one.fitness,
            "fresh_fitness": one.fresh_fitness,
            "standard_error": standard_error(one.trials.scores),
            "replicate": (one.island - 1) // one.evolution.islands + 1,
            "generation": one.descent.generations[-1],
            "genome_length": len(one.stored_genome),
            **({"gates": len(one.descent.genome(-1))} if results.is_world else {}),
            "file": champion_file(results, one),
        }
        for one in results.champions
    )


def treatments(results: EvolveResults) -> Table:
    rows, groups = [], results.by_treatment()
    for name, sample in results.samples().items():
        scores, mean = [one.fresh_fitness for one in groups[name]], estimate(sample)
        swept = {
            key: json.dumps(value) if isinstance(value, list | dict) else value
            for key, value in results.treatments[name].items()
        }
        rows.append(
            {"treatment": name, **swept, "replicates": len(sample), "mean_fitness": mean.mean}
            | {"low": mean.low, "high": mean.high, "median": np.median(scores), "best": max(scores)}
        )
    return _columns(rows)


def differences(results: EvolveResults) -> Table:
    samples = results.samples()
    pairs = [(later, earlier) for earlier, later in itertools.combinations(samples, 2)]
    estimates = [paired_difference(samples[one], samples[other]) for one, other in pairs]
    headings = "treatment", "against", "difference", "low", "high", "p_value"
    rows = (
        dict(zip(headings, (*p, *e), strict=True)) for p, e in zip(pairs, estimates, strict=True)
    )
    return _columns(rows) | {"adjusted_p_value": holm_adjusted([e.p_value for e in estimates])}


def statistics(results: EvolveResults) -> dict[str, IslandColumns]:
    groups = results.by_treatment().items()
    return {name: by_island([one.statistics.table() for one in group]) for name, group in groups}


def descent(results: EvolveResults) -> dict[str, IslandColumns]:
    groups = results.by_treatment().items()
    return {name: by_island([one.descent.table() for one in group]) for name, group in groups}


def champion_file(results: EvolveResults, champion: Champion, suffix: str = "") -> str:
    """Name a champion's file. It uses the treatment's number, as a name may hold any character."""
    number = [*results.treatments].index(champion.treatment) + 1
    prefix = f"treatment-{number}-" * (len(results.treatments) > 1)
    suffix = suffix or ("json" if results.is_world else "npy")
    return f"champions/{prefix}island-{champion.island}.{suffix}"


def files(results: EvolveResults) -> dict[str, Callable[[BinaryIO], None]]:
    return {
        champion_file(results, champion, suffix): partial(_write, champion, suffix)
        for champion in results.champions
        for suffix in (("json", "dot") if results.is_world else ("npy",))
    }


def _write(champion: Champion, suffix: str, file: BinaryIO) -> None:
    if suffix == "npy":
        np.save(file, champion.genome)
    else:
        network = champion.network
        file.write((network.to_json() if suffix == "json" else network.to_graphviz()).encode())


def _knockout_rows(champion: Champion) -> Iterable[dict[str, Any]]:
    trials = champion.trials
    for part, scores in zip(trials.knockouts, trials.knockout_scores, strict=True):
        changes = scores - trials.scores
        yield {
            "knockout": part,
            "fitness": scores.mean(),
            "change": changes.mean(),
            "standard_error": standard_error(changes),
        }


def _columns(rows: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    columns: dict[str, list[Any]] = {}
    for row in rows:
        for name, value in row.items():
            columns.setdefault(name, []).append(value)
    return columns
