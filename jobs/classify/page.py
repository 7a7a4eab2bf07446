"""The classify job's report."""

from functools import partial

import numpy as np

from ...engine.measures import Measures
from ..circuits.report import circuit_sections
from ..circuits.tables import TOP_FEATURES, usage_table
from ..contract import Page, Plot, Section, Table
from . import figures
from .results import Assessment, ClassifyResults, Leak
from .tables import classes_table, influence_table, scores_table


def page(results: ClassifyResults) -> Page:
    """Lead with how good the committee is and what it reads."""
    sections = [_test(results, results.test)] if results.test else []
    if (strongest := influence_table(results, TOP_FEATURES))["feature"]:
        caption = (
            "How far the log-odds move when a feature's value is taken from another training row."
        )
        plot = Plot("influence", caption, partial(figures.draw_influence, strongest))
        sections.append(Section("What moves the answer", [plot]))
    sections += circuit_sections(results.trained, results.tally)
    sections.append(Section("The training table", results.notes))
    return Page("Classification by evolved circuits", _headline(results), sections)


def _headline(results: ClassifyResults) -> list[str]:
    main = results.trained[0]
    committee = main.committee
    if results.test:
        quality = f"The committee gets {_quality(results.test.measures[0], 'test rows')}"
    else:
        quality = "The committee has not been scored: name a table in data.test."
    read = len(committee.features_read)
    ranked = (
        influence_table(results, 3) if committee.calibrated else usage_table(main, min(3, read))
    )
    leading = f", above all {', '.join(ranked['feature'])}" if len(ranked["feature"]) else ""
    return [
        quality,
        *results.test_notes,
        *([_without_repeats(results.leak)] if results.leak else []),
        f"Its {len(committee):,} networks read {read:,} of {len(committee.features):,} features"
        f"{leading}.",
    ]


def _quality(scores: Measures, rows: str) -> str:
    members = scores.confusion.sum(axis=1)
    area = "an AUC" if len(members) == 2 else "a mean AUC"
    ranking = "" if np.isnan(scores.area) else f", with {area} of {scores.area:.3f}"
    return (
        f"{scores.accuracy:.1%} of {members.sum():,} {rows} right{ranking}. Always naming their "
        f"commonest class would get {members.max() / members.sum():.1%}."
    )


def _without_repeats(leak: Leak) -> str:
    if not leak.measures:
        return "No test row is left without them: these scores say nothing about new rows."
    return f"Without the repeats, it gets {_quality(leak.measures[0], 'test rows')}"


def _test(results: ClassifyResults, test: Assessment) -> Section:
    classes, main = results.trained[0].committee.classes, test.measures[0]
    scored = [k for k in range(len(classes) == 2, len(classes)) if not np.isnan(main.areas[k])]
    blocks: list[Table | Plot] = [
        scores_table(results, test.measures),
        classes_table(results, test),
    ]
    if scored:
        subject = f"the class {classes[1]}" if len(classes) == 2 else "each class against the rest"
        draw = partial(figures.draw_roc, {classes[k]: main.curves[k] for k in scored})
        blocks.append(Plot("roc", f"ROC curve of {subject}, on the test rows.", draw, (4.2, 4.2)))
    draw = partial(figures.draw_confusion, main.confusion, classes)
    blocks.append(Plot("confusion", "Test rows by true and predicted class.", draw, (5.2, 4.4)))
    return Section("On the test table", blocks)
