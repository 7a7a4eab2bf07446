"""The classify job's report."""

from functools import partial

import numpy as np

from ...engine.measures import Measures
from ..circuits.report import circuit_sections
from ..circuits.scorecard import scorecard_section, size_plot
from ..circuits.tables import TOP_FEATURES, usage_table
from ..contract import Page, Plot, Section, Table
from . import figures
from .results import MEASURES, Assessment, ClassifyResults, CrossValidation, Leak
from .tables import classes_table, influence_table, scores_table, size_table, validation_table

_TITLES = dict(zip(MEASURES, ("AUC", "accuracy", "log loss"), strict=True))


def page(results: ClassifyResults) -> Page:
    """Lead with the short model, and how good it and the committee are."""
    sections = [_short_model(results)] if results.trained[0].short else []
    sections += [_test(results, results.test)] if results.test else []
    sections += [_validation(results.validation)] if results.validation else []
    if (strongest := influence_table(results, TOP_FEATURES))["feature"]:
        caption = (
            "The mean change in log-odds when a feature's value is replaced by that of another "
            "training row. A longer bar means that the model relies more on the feature."
        )
        plot = Plot("influence", caption, partial(figures.draw_influence, strongest))
        sections.append(Section("Feature importance", [plot]))
    sections += circuit_sections(results.trained, results.tally)
    sections.append(Section("The training table", results.notes))
    return Page("Classification by evolved circuits", _headline(results), sections)


def _headline(results: ClassifyResults) -> list[str]:
    main = results.trained[0]
    committee = main.committee
    subject, parts = ("committee", "networks") if main.teacher is None else ("short model", "rules")
    lines = []
    if results.test:
        lines += [f"The {subject} gets {_quality(results.test.measures[0], 'test rows')}"]
        lines += results.test_notes
        lines += [_without_repeats(results.leak)] if results.leak else []
    if results.validation:
        row = {key: column[0] for key, column in validation_table(results.validation).items()}
        area = "an AUC" if len(committee.classes) == 2 else "a mean AUC"
        ranking = "" if np.isnan(row["auc"]) else f", with {area} of {row['auc']:.3f}"
        if not np.isnan(row["auc_low"]):
            ranking += f" (95% interval {row['auc_low']:.3f} to {row['auc_high']:.3f})"
        lines.append(
            f"{_held_out(results.validation).capitalize()}, the {subject} gets "
            f"{row['accuracy']:.1%} of the rows right{ranking}."
        )
    lines = lines or [
        f"The {subject} has not been scored: name a table in data.test, or set folds."
    ]
    read = len(committee.features_read)
    ranked = (
        influence_table(results, 3) if committee.calibrated else usage_table(main, min(3, read))
    )
    leading = (
        f" The most important: {', '.join(ranked['feature'])}." if len(ranked["feature"]) else ""
    )
    lines.append(
        f"Its {len(committee):,} {parts} read {read:,} of {len(committee.features):,} features."
        f"{leading}"
    )
    if (sizes := size_table(results)) and not np.isnan(sizes["auc"][-1]):
        short = list(sizes["max_rules"]).index(main.short[0].max_rules)
        where = _held_out(results.validation) if results.validation else "on the test rows"
        lines.append(
            f"{where.capitalize()}, the {sizes['rules'][short]:,}-rule model has an AUC "
            f"of {sizes['auc'][short]:.3f}, and the full committee of {sizes['rules'][-1]:,} rules "
            f"has {sizes['auc'][-1]:.3f}."
        )
    return lines


def _held_out(validation: CrossValidation) -> str:
    if validation.folds == 1:
        return f"on {validation.rows:,} held-out rows"
    return f"in {validation.folds}-fold cross-validation"


def _short_model(results: ClassifyResults) -> Section:
    curve: list[str | Plot | Table] = []
    if sizes := size_table(results):
        where = "on the test rows" + " that repeat no training row" * bool(results.leak)
        if results.validation:
            where = f"{_held_out(results.validation)}, with 95% intervals"
        measure, label = ("accuracy", "Accuracy") if np.isnan(sizes["auc"][-1]) else ("auc", "AUC")
        models = [f"up to {most}" if most else "full committee" for most in sizes["max_rules"]]
        shown = {"size": models, "rules": sizes["rules"]}
        shown |= {title: sizes[key] for key, title in _TITLES.items()}
        curve = [
            size_plot(sizes, measure, label, f"{label} against the number of rules, {where}."),
            shown,
        ]
    return scorecard_section(results.trained[0], "rows", curve)


def _validation(validation: CrossValidation) -> Section:
    method = (
        f"The training was repeated {validation.folds} times, each time without one fold of the "
        "rows, and scored on that fold. These are the means, with 95% intervals that allow for the "
        "training rows that the folds share."
    )
    if validation.folds == 1:
        method = (
            f"The training was repeated without {validation.rows:,} of the rows, and scored on "
            "them. The 95% intervals come from five parts of those rows."
        )
    if validation.together:
        method += f" The folds keep {validation.together} together."
    method += " The model that predicts was trained on all the rows."
    table = validation_table(validation)
    shown = {"treatment": [name for name in table["treatment"] for _ in MEASURES]}
    shown["measure"] = list(_TITLES.values()) * len(table["treatment"])
    for heading, suffix in ("mean", ""), ("low", "_low"), ("high", "_high"):
        shown[heading] = list(np.column_stack([table[name + suffix] for name in MEASURES]).flat)
    return Section("Cross-validation", [method, shown])


def _quality(scores: Measures, rows: str) -> str:
    members = scores.confusion.sum(axis=1)
    area = "an AUC" if len(members) == 2 else "a mean AUC"
    ranking = "" if np.isnan(scores.area) else f", with {area} of {scores.area:.3f}"
    return (
        f"{scores.accuracy:.1%} of {members.sum():,} {rows} right{ranking}. Always predicting the "
        f"most common class would get {members.max() / members.sum():.1%}."
    )


def _without_repeats(leak: Leak) -> str:
    if not leak.measures:
        return "Every test row is a repeat, so these scores say nothing about new rows."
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
