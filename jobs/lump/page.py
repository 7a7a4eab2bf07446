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
        f"The macrostates of {title_of(results.recommended)}": kinetics_sections.macrostates(
            results
        ),
        "Relaxation and passage times": kinetics_sections.times(results),
        "Pathways": kinetics_sections.pathways(results),
        "How well the model predicts longer lags": kinetics_sections.checks(results),
        "The number of macrostates": sizes(results),
        "Timescales of every lumping": comparison_sections.timescales(results),
        "Evidence": comparison_sections.evidence(results),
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
            "The share that a lumping keeps is its own timescale over that of the microstates, for "
            "the slowest processes in turn. Lumping always shortens them. A lumping keeps the slow "
            "processes if it reaches 90% of the best classic method for the two slowest, and half "
            "for any further slow ones. Those that do are ranked first."
        )
    if results.scored and len(order) > 1:
        panels = {}
        for name, label in (
            ("omitted_score", "Omitted-block score"),
            ("log_evidence", "Log evidence"),
        ):
            values = results.measure(name)[1][:, order]
            gaps = interval(values - values[:, :1])
            panels[f"{label}, less the first's (nats)"] = gaps.median, gaps.low, gaps.high
        series = [series_of(results.methods)[i] for i in order]
        caption = (
            "Each method against the first in the table: the median and 68% interval of paired "
            "replicates. The left panel orders the methods; the right one is the log Bayes factor."
        )
        blocks += [
            Plot(
                "ranking", caption, partial(figures.draw_intervals, series, panels), strip(results)
            ),
            "A replicate resamples the data, and what it leaves out tests its lumpings. The "
            "omitted-block score is how much better a lumping predicts those transitions than a "
            "model with no memory does. The evidence uses the data that the lumping was made from.",
        ]
    return blocks


def _methods(results: LumpResults) -> Content:
    blocks: Content = [" ".join([*results.remarks.get("frames", []), *results.remarks["data"]])]
    if results.bootstraps:
        remarks = [*results.remarks["bootstrap"]]
        if not results.relumped:
            remarks.append(
                "The lumpings are the full data's, so the intervals show scoring noise only."
            )
        elif results.hneg_grid:
            remarks.append(
                "HNEG's level sets were chosen on the full data, omitted blocks included."
            )
        if results.given:
            remarks.append("Your own lumpings are the same in every replicate.")
        blocks.append(" ".join(remarks))
    notes = [note for note in results.notes if note.macrostates == results.size]
    mishaps = Counter((note.method, note.outcome) for note in notes if note.replicate != FULL_DATA)
    full = [note for note in notes if note.replicate == FULL_DATA]
    table: Table = {
        "method": [title_of(note.method) for note in full],
        "on the full data": [note.text for note in full],
        "replicates adjusted": [mishaps[note.method, "adjusted"] for note in full],
        "replicates failed": [
            mishaps[note.method, "failed"] + mishaps["all", "failed"] for note in full
        ],
    }
    return [*blocks, table]
