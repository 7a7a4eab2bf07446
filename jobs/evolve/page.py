"""The evolve job's report."""

import math

import numpy as np

from ..contract import Listing, Page, Section
from ..report.evolution import descent_plot, statistics_plot
from . import tables
from .figures import champions_plot, knockouts_plot, network_plot
from .results import EvolveResults

_WORLD_DIVERSITY = (
    "Diversity is the fraction of a gene's sites that differ from the most similar gene of another "
    "member."
)
_PROBLEM_DIVERSITY = "Diversity is the fraction of positions at which two genomes differ."


def page(results: EvolveResults) -> Page:
    diversity = _WORLD_DIVERSITY if results.is_world else _PROBLEM_DIVERSITY
    history = [
        statistics_plot(tables.statistics(results), diversity),
        descent_plot(tables.descent(results)),
    ]
    sections = [
        _champions(results),
        *([_differences(results)] if len(results.treatments) > 1 else []),
        Section("Evolution over time", history),
        _best(results),
    ]
    return Page(f"Evolution in {results.file}", _headline(results), sections)


def _headline(results: EvolveResults) -> list[str]:
    table, best = tables.treatments(results), results.best
    row = int(np.argmax(table["mean_fitness"]))
    name, mean, low, high = (
        table[key][row] for key in ("treatment", "mean_fitness", "low", "high")
    )
    count = len(results.by_treatment()[name])
    score = f"{mean:.4g}" + ("" if math.isnan(low) else f" (95% interval {low:.4g} to {high:.4g})")
    lines = []
    if len(results.treatments) > 1:
        lines.append(
            f"Of {len(results.treatments)} treatments, {name} gave the fittest champions, with a "
            f"mean fitness of {score}."
        )
        lines += _verdict(results, name)
    elif count > 1:
        lines.append(f"The champions of {count} islands have a mean fitness of {score}.")
    where = f" of {best.treatment}" * (len(results.treatments) > 1)
    top = f"{best.fresh_fitness:.{4 if best.is_noisy else 6}g}"
    lines.append(f"The best champion, from island {best.island}{where}, scores {top}.")
    if _is_noisy(results):
        lines.append(
            "Fitness is noisy, so these scores come from new trials after evolution ended."
        )
    if results.migrates and results.replicates == 1:
        lines.append(
            "Islands that exchange members are not independent, so there are no intervals. "
            "To get them, resume with --set replicates=10."
        )
    return lines


def _verdict(results: EvolveResults, leader: str) -> list[str]:
    table = tables.differences(results)
    p_values = {
        other if one == leader else one: p_value
        for one, other, p_value in zip(
            table["treatment"], table["against"], table["adjusted_p_value"], strict=True
        )
        if leader in (one, other)
    }
    if any(map(math.isnan, p_values.values())):
        return []
    close = [name for name, p_value in p_values.items() if p_value >= 0.05]
    if not close:
        return ["It is significantly better than every other treatment (adjusted p < 0.05)."]
    more = f", and {len(close) - 3} more" * (len(close) > 3)
    return [f"It does not differ significantly from {'; '.join(close[:3])}{more}."]


def _is_noisy(results: EvolveResults) -> bool:
    return any(one.is_noisy for one in results.champions)


def _champions(results: EvolveResults) -> Section:
    unit = "set of connected islands (the mean of its champions)" if results.migrates else "island"
    text = (
        "An island's champion is its fittest member at the end of the run. "
        f"Each {unit} counts as one replicate. The columns low and high give the 95% interval of "
        "the mean, from Student's t distribution."
    )
    if _is_noisy(results):
        text += (
            " The score that made a member champion is partly luck, so this table uses new trials "
            "instead. The curves further down show the scores during evolution."
        )
    table = {k: v for k, v in tables.treatments(results).items() if "." not in k}
    return Section("Champions", [text, table, champions_plot(results)])


def _differences(results: EvolveResults) -> Section:
    text = (
        "Each row gives one treatment's mean fitness minus another's, with its 95% interval. "
        "Replicates with the same number start from the same seed, so they are compared in pairs. "
        "The adjusted p-value is corrected for multiple comparisons, by Holm's method."
    )
    return Section("Differences between treatments", [text, tables.differences(results)])


def _best(results: EvolveResults) -> Section:
    best = results.best
    text = (
        f"The best champion is the product of {best.descent.generations[-1]:,} generations. It is "
        f"saved as {tables.champion_file(results, best)}."
    )
    if not results.is_world:
        genome = np.array2string(best.genome, 90, 6, separator=", ", threshold=500)
        return Section("The best champion", [f"{text} This is its genome.", Listing(genome)])
    network = best.network
    text += f" Its genome encodes {len(network.inputs)} gates. The .dot file is for Graphviz."
    return Section("The best champion", [text, network_plot(network), knockouts_plot(best)])
