"""Reading further rows in a trained committee's terms, a batch at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ...common.tables import name_key
from ...engine.categories import OTHER, Text, encode_levels, level_name
from ...engine.circuits.examples import Schema
from .formats import open_table
from .training_table import complete


@dataclass(frozen=True)
class NewRows:
    """Values in the order of the schema's features. `labels` is empty unless asked for."""

    values: NDArray[np.float32]
    labels: NDArray[np.int64]


def read_rows(
    path: Path, schema: Schema, needed: Sequence[int], label: str | None = None
) -> Iterator[NewRows]:
    """Yield the rows of `path`. Only the `needed` features must be there; the others become 0."""
    names = [schema.features[feature] for feature in needed]
    rows = 0
    with open_table(path, [*schema.features, *([label] if label else [])]) as source:
        columns = dict(zip(needed, source.find(names), strict=True))
        label_column = None if label is None else source.find_label(label)
        numeric = [one for one in needed if schema.features[one] not in schema.categories]
        categorical = sorted(set(needed) - set(numeric))
        for batch in source.batches():
            values = batch.numbers([columns[feature] for feature in numeric])
            if len(numeric) < len(schema.features):
                numbers = values
                values = np.zeros_like(numbers, shape=(len(batch), len(schema.features)))
                values[:, numeric] = numbers
            for feature in categorical:
                levels = schema.categories[schema.features[feature]]
                values[:, feature] = _codes(batch.text(columns[feature]), levels)
            labels = np.empty(0)
            if label is not None and label_column is not None:
                text = batch.text(label_column)
                labels = complete(_codes(text, schema.classes), rows, path, label)
                if (labels == OTHER).any():
                    row = int(labels.argmin())
                    raise InputError(
                        f"{path}, data row {rows + row + 1}: the training table has no class "
                        f"{text.spellings[text.indices[row]]!r}"
                    )
            rows += len(batch)
            yield NewRows(values, labels.astype(np.int64))
    if not rows:
        raise InputError(f"{path} has no data rows")


def _codes(text: Text, levels: list[str]) -> NDArray[np.float64]:
    """Code the rows. Letter case counts only among levels that differ in nothing else."""
    alike: dict[str, list[str]] = {}
    for level in levels:
        alike.setdefault(name_key(level).rstrip("."), []).append(level)
    spellings = []
    for name in map(level_name, text.spellings):
        matches = alike.get(name_key(name).rstrip("."), [])
        spellings.append(matches[0] if len(matches) == 1 else name)
    return encode_levels(Text(text.indices, spellings), levels)
