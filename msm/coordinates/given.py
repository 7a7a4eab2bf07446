"""The user's own features: named columns with a row for each frame."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ...common.names import natural_order
from ...common.tables.grids import read_grid
from ..files.opening import opening, read_npy
from ..trajectories import Floats
from .features import Feature, Piece, moments_of

MOST_FEATURES = 3000

_CLOCK = re.compile(r"#?\s*((time|frames?|steps?|index)(\W.*|_[fpnu]s)?|t\s*[(\[].s[)\]]|)", re.I)
_ANGLE = re.compile(
    r"(?!.*(sin|cos))(.*[\W_])?(phi|psi|chi|omega|dihedral|torsion)([\W\d_].*)?", re.I
)
_RUN = re.compile(r"(run|replica|traj|trajectory|walker)(_?id)?", re.I)
_NAMES = ("names", "feature_names", "columns")


@dataclass(frozen=True)
class FeatureFile:
    """The runs in one file, by what their names add to the file's."""

    features: list[Feature]
    runs: dict[str, Piece]


def read_features(
    path: Path, names: Sequence[str] = (), angles: Sequence[str] | None = None
) -> FeatureFile:
    """Read a text table, an ``.npy`` array, or an ``.npz`` file of runs or of named columns.

    Parameters
    ----------
    path : Path
        A file with one row a frame. A column of times is not a feature, and a column named run or
        replica separates the runs.
    names : sequence of str
        Names for the columns, which replace the file's own.
    angles : sequence of str, optional
        The names of the periodic features, or patterns for them. By default, these are the features
        named like phi, psi or chi. They may be in degrees or radians.

    Returns
    -------
    FeatureFile
    """
    with opening(path):
        header, tables = _tables(path)
    width = next(iter(tables.values())).shape[1]
    if any(table.shape[1] != width for table in tables.values()):
        raise InputError(f"{path}: its arrays have different numbers of columns")
    header = header or [f"feature {at + 1}" for at in range(width)]
    if len(header) != width:
        raise InputError(f"{path} has {width:,} columns, but there are {len(header):,} names")
    clocks = [at for at, name in enumerate(header) if _CLOCK.fullmatch(name.strip())]
    first = next(iter(tables.values()))[:, 0]
    if not clocks and len(first) > 9 and first[1] > first[0]:  # Only a clock rises so evenly.
        clocks = [0] * bool(np.allclose(np.diff(first), first[1] - first[0], rtol=0.01))
    labels = [at for at, name in enumerate(header) if _RUN.fullmatch(name.strip())]
    if labels and all(np.isfinite(table[:, labels[0]]).all() for table in tables.values()):
        tables = {
            f"{key}:{run:g}": table[table[:, labels[0]] == run]
            for key, table in tables.items()
            for run in np.unique(table[:, labels[0]])
        }
    kept = [at for at in range(width) if at not in clocks + labels]
    own = [header[at].strip() for at in kept]
    if names and len(names) not in (width, len(kept)):
        raise InputError(f"{path} has {len(kept):,} features, but there are {len(names):,} names")
    own = [names[at] for at in kept] if len(names) == width else list(names) or own
    if not 0 < len(own) <= MOST_FEATURES:
        raise InputError(f"{path} has {len(own):,} features: give from 1 to {MOST_FEATURES:,}")
    if len(set(own)) < len(own):
        raise InputError(f"{path} has two features named {max(own, key=own.count)!r}")
    if unmatched := [one for one in angles or () if not any(_matches(x, one) for x in own)]:
        raise InputError(f"data.angles: no feature in {path} is named {unmatched[0]!r}")

    values = {
        key: np.ascontiguousarray(table[:, kept], np.float32) for key, table in tables.items()
    }
    for key, table in values.items():
        if not np.isfinite(table).all():
            frame, column = np.argwhere(~np.isfinite(table))[0]
            raise InputError(f"{path}{key}, frame {frame:,}: {own[column]} is missing or infinite")
    highest = np.max([np.abs(table).max(axis=0) for table in values.values()], axis=0)
    features = [_feature(name, top, angles) for name, top in zip(own, highest, strict=True)]
    runs = {}
    for key, table in values.items():
        times: Floats = tables[key][:, clocks[0]] if clocks else np.full(len(table), np.nan)
        digests = np.zeros(0, np.uint64)
        runs[key] = Piece(table, times.astype(float), digests, moments_of(table, features))
    return FeatureFile(features, runs)


def common_features(files: dict[str, list[Feature]]) -> list[Feature]:
    """Return the features of several files, which must be the same."""
    (first, features), *others = files.items()
    for name, own in others:
        if [(one.name, one.unit) for one in own] != [(one.name, one.unit) for one in features]:
            raise InputError(
                f"{name} and {first} do not have the same features, in the same order and units"
            )
        # Angles are counted from 0 if any file shows that they are.
        features = [
            b if b.period and not b.period[0] else a for a, b in zip(features, own, strict=True)
        ]
    return features


def _matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)


def _feature(name: str, highest: float, angles: Sequence[str] | None) -> Feature:
    feature = Feature(name, "given")
    if angles is None:
        wraps = bool(_ANGLE.fullmatch(name)) and highest <= 360
    else:
        wraps = any(_matches(name, pattern) for pattern in angles)
    if not wraps:
        return feature
    unit, half = ("radians", np.pi) if highest < 2.001 * np.pi else ("degrees", 180.0)
    period = (0.0, 2 * half) if highest > 1.001 * half else (-half, half)
    return replace(feature, unit=unit, period=period)


def _tables(path: Path) -> tuple[list[str], dict[str, NDArray[Any]]]:
    """Return the file's names for its columns, if any, and each run's table."""
    header: list[str] = []
    if path.suffix.lower() == ".npz":
        with np.load(path) as file:
            arrays = {key: file[key] for key in file.files}
        for key in arrays.keys() & _NAMES:
            header = [str(name) for name in arrays.pop(key).astype(str).ravel()]
        unnamed = all(re.fullmatch(r"arr_\d+", key) for key in arrays)
        if arrays and not (header or unnamed) and all(one.ndim == 1 for one in arrays.values()):
            if len({len(one) for one in arrays.values()}) > 1:
                raise InputError(f"{path}: its named columns have different numbers of frames")
            header, arrays = list(arrays), {"": np.column_stack(list(arrays.values()))}
        order = sorted(arrays, key=natural_order)
        arrays = {f":{key}" * (len(order) > 1): arrays[key] for key in order}
    elif (array := read_npy(path)) is None:
        grid = read_grid(path)
        header, arrays = grid.header, {"": grid.table()}
    elif array.dtype.names:
        header = list(array.dtype.names)
        arrays = {"": np.column_stack([array[name] for name in header])}
    else:
        arrays = {"": array}
    if not arrays or any(
        one.dtype.kind not in "biuf" or one.ndim not in (1, 2) or not one.size
        for one in arrays.values()
    ):
        raise InputError(f"{path} must hold numbers, with a row a frame and a column a feature")
    return header, {key: one.reshape(len(one), -1) for key, one in arrays.items()}
