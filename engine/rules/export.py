"""A short model as the source of a plain Python function."""

from collections.abc import Mapping

import numpy as np

from ...common.tables.layout import MISSING
from ..circuits import Committee, intercepts

_TEMPLATE = '''"""A model of a few rules, written by Skerry. It needs nothing but Python.

A row is a mapping from the names in FEATURES to numbers or text, such as a dict, a row of
csv.DictReader or a row of a data frame. None, NaN, empty text and NA are missing values.
"""

import math

FEATURES = {features}
CLASSES = {classes}
LEVELS = {levels}
MISSING = -math.inf  # A missing value counts as the lowest.


def log_odds(row):
    """Return each class's log-odds, in the order of CLASSES."""
    x = {{name: _read(row[name], LEVELS.get(name)) for name in FEATURES}}
{logarithms}    totals = {bias}
{rules}    return totals


def probabilities(row):
    """Return each class's probability, by its name."""
    totals = log_odds(row)
    odds = [math.exp(total - max(totals)) for total in totals]
    return {{name: one / sum(odds) for name, one in zip(CLASSES, odds)}}


def predict(row):
    """Return the likeliest class."""
    chances = probabilities(row)
    return max(chances, key=chances.get)


def _read(value, levels):
    text = str(value).strip()
    if value is not None and text in (levels or ()):
        return text
    if value is None or text.lower() in {missing}:
        return MISSING
    if levels is None:
        return float(value if isinstance(value, (int, float)) else text.rstrip("%"))
    alike = [level for level in levels if _plain(level) == _plain(text)]
    return alike[0] if len(alike) == 1 else text


def _plain(text):
    try:
        return float(text)
    except ValueError:
        return text.lower()
'''


def python_source(committee: Committee, logarithms: Mapping[str, str] | None = None) -> str:
    """Write a short model as a Python module that imports only ``math``.

    Parameters
    ----------
    committee : Committee
        A short model, such as the ``committee_`` of ``CircuitClassifier(max_rules=10)``.
    logarithms : mapping of str to str, optional
        For each feature that is the log10 of a column, the name of that column. The module then
        reads the column, and takes the logarithm itself.

    Returns
    -------
    str
        The module's source. It has the functions ``log_odds``, ``probabilities`` and ``predict``,
        which each take one row as a mapping from the features' names to their values.

    Examples
    --------
    >>> from skerry.engine.classifier import CircuitClassifier
    >>> doses = np.arange(100.0)[:, None]
    >>> model = CircuitClassifier(max_rules=1).fit(doses, doses[:, 0] >= 50)
    >>> module = {}
    >>> exec(python_source(model.committee_), module)
    >>> module["predict"]({"x0": 80})
    'True'
    """
    networks, encoding = committee.networks, committee.encoding
    if committee.weights is None or (np.bitwise_count(networks.tables) != 1).any():
        raise ValueError("only a short model can be written as Python: set max_rules")

    def test(bit: int, wanted: int) -> str:
        name = committee.features[encoding.features[bit]]
        edge, equals = encoding.edges[bit, 0], "==" if wanted else "!="
        if encoding.missing[bit]:
            return f"x[{name!r}] {equals} MISSING"
        if levels := committee.categories.get(name):
            return f"x[{name!r}] {equals} {str(levels[int(edge + 0.5)])!r}"
        return f"x[{name!r}] {'>=' if wanted else '<'} {edge!s}"

    lines = []
    for inputs, table, target, weight in zip(
        networks.inputs, networks.tables, networks.targets, committee.weights, strict=True
    ):
        pattern = int(table).bit_length() - 1
        tests = dict.fromkeys(test(bit, pattern >> slot & 1) for slot, bit in enumerate(inputs))
        lines.append(
            f"    if {' and '.join(tests)}:\n        totals[{target // 2}] += {weight!s}\n"
        )
    features = [str(committee.features[feature]) for feature in committee.features_read]
    bias = [0.0] * (len(committee.classes) == 2)
    bias += [float(str(np.float32(rule.weight))) for rule in intercepts(committee)]
    categories = committee.categories
    logs = {name: column for name, column in (logarithms or {}).items() if name in features}
    taken = "    x[{0!r}] = MISSING if x[{1!r}] == MISSING else math.log10(x[{1!r}] or 5e-324)\n"
    return _TEMPLATE.format(
        features=[logs.get(name, name) for name in features],
        logarithms="".join(taken.format(*names) for names in logs.items()),
        classes=list(map(str, committee.classes)),
        levels={name: list(map(str, categories[name])) for name in features if name in categories},
        bias=bias,
        rules="".join(lines),
        missing=MISSING,
    )
