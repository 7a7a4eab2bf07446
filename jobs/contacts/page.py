"""The contacts job's report."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from ...contacts.features.first_map import CANDIDATES_PER_RESIDUE
from ...contacts.scoring import ALL_GUESSES, TOP_L
from ..circuits.figures import draw_reliability
from ..circuits.report import circuit_sections
from ..circuits.scorecard import scorecard_section, size_plot
from ..circuits.tables import TOP_FEATURES, reliability_table, usage_table
from ..contract import Listing, Page, Plot, Section, Table
from .figures import (
    SEPARATION_FEATURES,
    WINDOW_FEATURES,
    ContactMap,
    draw_maps,
    draw_separation_usage,
    draw_window_usage,
)
from .results import ContactResults
from .tables import NO_HOMOLOG, Row, as_columns, class_rows, score_rows, size_table

_ATOMS = {"CB": "C-beta", "CA": "C-alpha"}


def page(results: ContactResults) -> Page:
    """Lead with the short model, and then with how good the committee is."""
    sections = [_short_model(results)] if results.trained[0].short else []
    sections += [_scores(results), _maps(results)] if results.sets else []
    sections += _second_stage(results)
    sections += circuit_sections(results.trained, results.tally)
    if "svmcon" in results.recipe.groups:
        sections.append(_window_usage(results))
    return Page("Contact prediction", _headline(results), sections)


def _headline(results: ContactResults) -> list[str]:
    main = results.trained[0]
    lines = []
    rows = _of_main(results, score_rows(results, TOP_L))
    for first in range(0, len(rows), len(TOP_L)):
        three = rows[first : first + len(TOP_L)]
        row = three[0]
        without = " with no training homolog" if row["chains"] == NO_HOMOLOG else ""
        precision = " / ".join(f"{one['precision']:.0%}" for one in three)
        f1, chance = (" / ".join(f"{r[key]:.3f}" for r in three) for key in ("f1", "random_f1"))
        lines.append(
            f"On {row['proteins']} {row['set']} chains{without}, top-L precision is {precision} "
            f"for residues at least 6 / 12 / 24 apart. F1 is {f1} (random guesses: {chance})."
        )
    if not main.committee.calibrated and results.sets:
        row = _of_main(results, score_rows(results, ALL_GUESSES))[0]
        lines.append(
            f"The paper's score, Fmax (half of F1) over all predicted pairs, is {row['fmax']:.3f} "
            f"on the set {row['set']} (random guesses: {row['random_fmax']:.3f})."
        )
    if sizes := size_table(results):
        short, f1s = sizes["max_rules"].index(main.short[0].max_rules), sizes["f1_6"]
        lines.append(
            f"On the set {results.sets[0].name}, the short model of {sizes['rules'][short]} rules "
            f"has a top-L F1 of {f1s[short]:.3f}, and the full committee of "
            f"{sizes['rules'][-1]:,} rules has {f1s[-1]:.3f}"
            + (" before the second stage." if results.second_stage else ".")
        )
    most = np.argsort(-main.usage.effective, kind="stable")[:5]
    parts = f"committee's {len(main.committee):,} networks"
    if main.teacher is not None:
        parts = f"short model's {len(main.committee):,} rules"
    lines.append(
        f"The {parts} learnt {_ATOMS[results.recipe.atom]} "
        f"contacts from {results.training_chains:,} chains in {results.training_families:,} "
        "families. The features that they use most are: "
        f"{'; '.join(main.committee.features[at] for at in most)}."
    )
    return lines


def _short_model(results: ContactResults) -> Section:
    curve: list[str | Plot | Table] = []
    if sizes := size_table(results):
        caption = (
            f"Accuracy against size, on the set {results.sets[0].name}. A short model gives many "
            "pairs the same score, and such ties are broken at random."
        )
        shown = {name: column for name, column in sizes.items() if "fmax" not in name}
        curve = [size_plot(sizes, "f1_6", "Top-L F1, separation 6 or more", caption), shown]
    return scorecard_section(results.trained[0], "pairs", curve)


def _of_main(results: ContactResults, rows: Iterable[Row]) -> list[Row]:
    name = (results.second_stage or results.trained[0]).name
    return [row for row in rows if row["final"] and row["treatment"] == name]


def _second_stage(results: ContactResults) -> list[Section]:
    if (second := results.second_stage) is None:
        return []
    blocks: list[str | Table | Plot] = [
        f"A second committee of {len(second.committee):,} networks reads the map that the "
        "first committee predicts, and scores its top "
        f"{CANDIDATES_PER_RESIDUE} L pairs again. Predictions, contact scores and maps include "
        "this correction, but all other sections describe the first committee alone. These "
        "are the features that most networks of the second stage read:",
        usage_table(second, TOP_FEATURES),
    ]
    if results.second_tally:
        caption = "Reliability of the final probabilities, on the test pairs that are scored again."
        draw = partial(draw_reliability, reliability_table([second], results.second_tally))
        blocks.append(Plot("second-stage-reliability", caption, draw, (4.2, 4.2)))
    return [Section("The second stage", blocks)]


def _spread(rows: Iterable[Row], keys: list[str], across: str, value: str) -> Table:
    """Put the `value` of rows that share `keys` side by side; `across` formats their headings."""
    wide: dict[tuple[object, ...], Row] = {}
    for row in rows:
        labels = {key: row[key] for key in keys}
        wide.setdefault(tuple(labels.values()), labels)[across.format(**row)] = row[value]
    return as_columns(wide.values())


def _scores(results: ContactResults) -> Section:
    first = results.sets[0].name
    rows = [row for row in score_rows(results, [*TOP_L, *ALL_GUESSES]) if row["set"] == first]
    called = "that win the vote"
    if results.tally and results.trained[0].committee.calibrated:
        called = f"with a probability above {results.tally.threshold:g}"
    shown = ["chains", "guesses", "separation", "precision", "recall", "f1", "random_f1"]
    paper = ""
    if not results.trained[0].committee.calibrated:
        shown.append("fmax")
        paper = " Chapman et al. 2017 call precision specificity, and their Fmax is half of F1."
    blocks: list[str | Listing | Table | Plot] = [
        f"These scores pool the chains of the set {first}. The guesses are either a chain's L "
        "likeliest pairs, where L is its number of resolved residues, or all the pairs "
        f"{called}. Precision is the share of guesses that are true contacts, recall is the share "
        f"of true contacts that were guessed, and F1 is their harmonic mean.{paper}",
        as_columns(_of_main(results, rows), shown),
    ]
    if len(results.sets[0].scorers) > 1:
        rows = [row for row in rows if row["chains"] != NO_HOMOLOG]
        blocks += [
            "F1 by treatment and stage of training:",
            _spread(rows, ["treatment", "updates"], "{guesses}, {separation}", "f1"),
        ]
    ranges = _of_main(results, score_rows(results, [c for c in results.cuts if c.divisor > 1]))
    blocks += [
        "Precision by range of separation, averaged over chains as in CASP:",
        _spread(ranges, ["set", "chains", "separation"], "top {guesses}", "mean_precision"),
    ]
    if by_class := _of_main(results, class_rows(results)):
        blocks += [
            "Top-L F1 by class:",
            _spread(by_class, ["set", "class", "proteins"], "separation {separation}", "f1"),
        ]
    flagged = [
        {"set": one.name, "protein": chain.name, "training homolog": homolog}
        for one in results.sets
        for chain, homolog in zip(one.chains, one.homologs, strict=True)
        if homolog
    ]
    if flagged:
        blocks += [
            "These chains have a training homolog, so their scores may be too high:",
            as_columns(flagged),
        ]
    return Section("Contact scores", blocks)


def _maps(results: ContactResults) -> Section:
    scored = results.sets[0]
    right = scored.counts().precision[:, 0, results.cuts.index(TOP_L[0])]
    order = np.argsort(-right, kind="stable")
    picked = {order[-1]: "worst", order[len(order) // 2]: "median", order[0]: "best"}
    maps = []
    for at, word in reversed(picked.items()):
        chain = scored.chains[at]
        title = f"{chain.name[:20]} ({word}): {right[at]:.0%} right"
        maps.append(
            ContactMap(title, chain.length, chain.top_pairs, chain.top_contacts, chain.contacts)
        )
    caption = "The top L pairs (above the diagonal) against the true contacts."
    plot = Plot("contact-maps", caption, partial(draw_maps, maps), (3.2 * len(maps), 3.9))
    return Section("Predicted and true contacts", [plot])


def _window_usage(results: ContactResults) -> Section:
    main = results.trained[0]
    wired = dict(zip(main.committee.features, main.usage.wired.tolist(), strict=True))
    windows, separations = (
        {name: wired[name] for name in names} for names in (WINDOW_FEATURES, SEPARATION_FEATURES)
    )
    return Section(
        "SVMcon features in use",
        [
            Plot(
                "window-usage",
                "How many networks read the predicted secondary structure near each residue.",
                partial(draw_window_usage, windows),
                (6.4, 3.2),
            ),
            Plot(
                "separation-usage",
                "How many networks read each band of sequence separation.",
                partial(draw_separation_usage, separations),
                (6.4, 3.2),
            ),
        ],
    )
