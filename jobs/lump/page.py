"""The report of a lump run: its sections in order, and those on the ranking and the data."""

from collections import Counter
from functools import partial

from ...msm.evaluation.intervals import interval
from ..contract import Page, Plot, Section, Table
from . import comparison_sections, figures, kinetics_sections
from .figures import series_of, title_of
from .headline import headline, standings
from .layout import Content, strip
from .md.section import opening_lines, portraits_section
from .results import FULL_DATA, LumpResults
from .size_section import sizes


def page(results: LumpResults) -> Page:
    """Lead with the answer; then its macrostates and kinetics, and the paper's comparisons."""
    sections = {
        "What the macrostates are": portraits_section(results),
        "Which lumping is best": _answer(results),
        "Populations": kinetics_sections.macrostates(results),
        "Relaxation and passage times": kinetics_sections.times(results),
        "Pathways": kinetics_sections.pathways(results),
        "How well the model predicts longer lags": kinetics_sections.checks(results),
        "The number of macrostates": sizes(results),
        "Timescales of each lumping": comparison_sections.timescales(results),
        "Bayesian evidence": comparison_sections.evidence(results),
        "How alike the lumpings are": comparison_sections.similarity(results),
        "Entropy and metastability": comparison_sections.properties(results),
        "Data and methods": _methods(results),
    }
    return Page(
        "Macrostates and their kinetics" if results.frames else "Lumping methods compared",
        [*opening_lines(results), *headline(results)],
        [Section(title, blocks) for title, blocks in sections.items() if blocks],
    )


def _answer(results: LumpResults) -> Content:
    order = results.ranking()
    blocks: Content = [standings(results)]
    if results.shortfalls and results.size > 1:
        blocks.append(
            "Lumping always shortens the timescales. The table gives each lumping's slowest "
            "timescales as a percentage of the microstate model's. To keep the slow processes, a "
            "lumping must reach 90% of the best classic method (BACE, HNEG, PCCA, PCCA+ or MPP) "
            "for the two slowest, and 50% for any further slow ones. Lumpings that pass this test "
            "are ranked first."
        )
    if results.scored and len(order) > 1:
        panels = {}
        for name, label in (
            ("omitted_score", "Omitted-block score"),
            ("log_evidence", "Log evidence"),
        ):
            values = results.measure(name)[1][:, order]
            gaps = interval(values - values[:, :1])
            panels[f"{label}\nrelative to the first method (nats)"] = (
                gaps.median,
                gaps.low,
                gaps.high,
            )
        series = [series_of(results.methods)[i] for i in order]
        caption = (
            "Each method relative to the first in the table, as the median and 68% interval over "
            "the replicates. Further right is better. The right panel is the log Bayes factor."
        )
        draw = partial(figures.draw_intervals, series, panels)
        blocks += [
            "Each bootstrap replicate holds out some of the data, and every method lumps the rest. "
            "The omitted-block score says how well that lumping predicts the held-out transitions. "
            "It is a gain in log-likelihood over a model that ignores where a transition starts, "
            "so higher is better. A lead is a median, with its 68% interval in brackets. The log "
            "evidence instead uses the same data that the lumping was made from.",
            Plot("ranking", caption, draw, strip(results, 1.05)),
        ]
    return blocks


def _methods(results: LumpResults) -> Content:
    blocks: Content = [" ".join([*results.remarks.get("frames", []), *results.remarks["data"]])]
    if results.bootstraps:
        remarks = [*results.remarks["bootstrap"]]
        if not results.relumped:
            remarks.append(
                "The lumpings were made once, from all the data, so the intervals show only the "
                "noise in their scores."
            )
        elif results.hneg_grid:
            remarks.append(
                "HNEG's level sets were chosen on all the data, including the held-out blocks."
            )
        if results.given:
            remarks.append("Your own lumpings are the same in every replicate.")
        blocks.append(" ".join(remarks))
    notes = [note for note in results.notes if note.macrostates == results.size]
    mishaps = Counter((note.method, note.outcome) for note in notes if note.replicate != FULL_DATA)
    full = [note for note in notes if note.replicate == FULL_DATA]
    table: Table = {
        "method": [title_of(note.method) for note in full],
        "notes on the full data": [note.text for note in full],
        "replicates adjusted to the size": [mishaps[note.method, "adjusted"] for note in full],
        "replicates failed": [
            mishaps[note.method, "failed"] + mishaps["all", "failed"] for note in full
        ],
    }
    return [*blocks, table]
