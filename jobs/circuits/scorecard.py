"""The short model in the outputs of the contacts and classify jobs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from ...engine.circuits import intercepts, rules
from ...engine.circuits.trained import ShortModel, Trained
from ...engine.rules import python_source
from ..contract import Plot, Section, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CLASSES_SHOWN = 12


def scorecard_table(model: ShortModel) -> Table:
    """List each class's intercept, as rule 0, and then its rules."""
    committee = model.committee
    found, labels = rules(committee), committee.networks.targets // 2
    rows = []
    for label, intercept in enumerate(intercepts(committee), len(committee.classes) == 2):
        name = committee.classes[label]
        rows.append((name, 0, np.float32(intercept.weight), intercept.condition, 1.0, None, None))
        for rule in found:
            if labels[at := rule.network] == label:
                facts = model.coverage[at], model.class_share[at], model.recurrence[at]
                rows.append((name, at + 1, np.float32(rule.weight), rule.condition, *facts))
    names = "class", "rule", "weight", "condition", "coverage", "class_share", "islands"
    return dict(zip(names, zip(*rows, strict=True), strict=True))


def size_columns(trained: Trained) -> Table:
    """Begin the table of accuracy against size: a row for each model of `Trained.by_size`."""
    limits, committees = zip(*trained.by_size(), strict=True)
    return {"max_rules": limits, "rules": [len(one.networks.inputs) for one in committees]}


def scorecard_files(
    trained: Trained, logarithms: Mapping[str, str] | None = None
) -> Mapping[str, Callable[[BinaryIO], None]]:
    """Return the short model as a Python file, if there is one."""
    if not trained.short:
        return {}
    source = python_source(trained.short[0].committee, logarithms)
    return {"short_model.py": partial(_write, source)}


def _write(text: str, file: BinaryIO) -> None:
    file.write(text.encode())


def scorecard_section(trained: Trained, rows: str, curve: Sequence[str | Plot | Table]) -> Section:
    """Show the short model. `rows` names what it classifies, and `curve` follows it."""
    model = trained.short[0]
    classes, table = model.committee.classes, scorecard_table(model)
    meaning = (
        f"The sum is the log-odds of {classes[1]}: 0 means a probability of 50%, and "
        "each further 0.7 doubles the odds."
        if len(classes) == 2
        else "Each class has its own sum, and the class with the highest is the likeliest."
    )
    blocks: list[str | Plot | Table] = [
        f"Add up the weights of the rules that hold. {meaning} A missing number counts as lower "
        "than any threshold, unless the rule says otherwise."
    ]
    shown = list(dict.fromkeys(table["class"]))
    for name in shown[:_CLASSES_SHOWN]:
        own = [at for at, label in enumerate(table["class"]) if label == name]
        cells = {key: [column[at] for at in own] for key, column in table.items()}
        blocks += [f"The class {name}:"] * (len(classes) > 2)
        blocks.append(
            {
                "weight": [f"{weight:+.2f}" for weight in cells["weight"]],
                "condition": cells["condition"],
                "coverage": list(map(_percent, cells["coverage"])),
                f"share of {name}": list(map(_percent, cells["class_share"])),
                "islands": [
                    "" if n is None else f"{n} of {model.islands}" for n in cells["islands"]
                ],
            }
        )
    blocks += ["tables/scorecard.csv has the other classes."] * (len(shown) > _CLASSES_SHOWN)
    blocks.append(
        f"Coverage is the share of the training {rows} for which a rule holds, and the next column "
        "says how many of those are in the class. The rules were searched for several times, on "
        "separate islands, and the last column counts the searches that found much the same rule. "
        "If few did, other rules would do as well. All islands learn from the same committee, so "
        "their agreement is not a test of significance. The file short_model.py holds this model "
        "as a Python function."
    )
    return Section("The short model", [*blocks, *curve])


def _percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}" if share < 0.1 else f"{share:.0%}"


def size_plot(table: Table, measure: str, label: str, caption: str) -> Plot:
    """Plot the column `measure` against size, with its interval if the table has one."""
    return Plot("accuracy-by-size", caption, partial(_draw, table, measure, label), (6.4, 3.4))


def _draw(table: Table, measure: str, label: str, figure: Figure) -> None:
    axes = figure.subplots()
    sizes, scores = np.maximum(table["rules"], 1), np.array(table[measure])
    axes.plot(sizes[:-1], scores[:-1], "o-", ms=4, label="Short models")
    axes.plot(sizes[-2:], scores[-2:], ":", color="C0")
    axes.plot(sizes[-1], scores[-1], "s", label="Full committee")
    if f"{measure}_low" in table:
        axes.vlines(
            sizes,
            table[f"{measure}_low"],
            table[f"{measure}_high"],
            color="0.6",
            linewidth=1,
            zorder=0,
        )
    axes.set(xscale="log", xlabel="Rules", ylabel=label)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_formatter("")
    axes.legend(loc="lower right")
