"""Reading trajectories, count matrices and lumpings as other programs save them."""

import io
import math
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ...common.errors import InputError
from ...common.names import natural_order
from ...common.text import read_text
from ..estimation.counts import Counting, Counts, as_counts
from ..lumping import Lumping
from ..trajectories import GAP, Floats, Ints, Trajectories, check_frame_count, checked_labels, join
from .grids import padded, read_columns, read_grid

Layout = Literal["auto", "rows", "columns"]

HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf")
_COORDINATE_SUFFIXES = (".xtc", ".dcd", ".trr", ".nc", ".pdb", ".gro", ".lh5")
_PICKLE_SUFFIXES = (".pkl", ".pickle")
_PICKLE_ADVICE = (
    "is a pickle, which can run code when opened. If you trust it, convert it with: "
    "import numpy as np; np.savez('trajectories.npz', *np.load({path!r}, allow_pickle=True))"
)


def read_trajectories(
    paths: str | Path | Sequence[str | Path], layout: Layout = "auto"
) -> Trajectories:
    """Read text, ``.npy``, ``.npz`` and HDF5 files (MSMBuilder's and enspara's).

    A file holds one label per line, or one trajectory per row or per dataset. `layout` says
    whether a table's trajectories are its rows or its columns, where that is in doubt.
    """
    files = [Path(paths)] if isinstance(paths, str | Path) else [Path(path) for path in paths]
    return join(
        [
            named
            for path, name in zip(files, short_names(files), strict=True)
            for named in read_named(path, name, layout)
        ]
    )


def short_names(paths: Sequence[Path]) -> list[str]:
    """Name files by as many last parts of their paths as it takes to tell them apart."""
    for depth in range(1, max((len(path.parts) for path in paths), default=1) + 1):
        names = ["/".join(path.parts[-depth:]) for path in paths]
        if len(set(names)) == len(set(paths)):
            break
    return names


def read_named(path: Path, name: str, layout: Layout) -> list[tuple[str, Ints]]:
    """Return the trajectories in one file, each with a name that starts with `name`."""
    suffix = path.suffix.lower()
    if suffix in _COORDINATE_SUFFIXES:
        raise InputError(f"{path} holds coordinates: cluster them into microstate labels first")
    if suffix == ".mtx":
        raise InputError(f"{path} is a matrix, not trajectories: give it as counts")
    with _reading(path):
        if suffix in HDF5_SUFFIXES:
            arrays, layout = _hdf5_arrays(path), "rows" if layout == "auto" else layout
        else:
            arrays = _npz_arrays(path) if suffix == ".npz" else {"": _array(path)}
    named = []
    for key, array in arrays.items():
        whole = f"{name}:{key}" if len(arrays) > 1 else name
        rows = _as_rows(array, layout, path)
        named += [(f"{whole}:{i}" if len(rows) > 1 else whole, row) for i, row in enumerate(rows)]
    if not any(len(row) for _, row in named):
        raise InputError(f"{path} holds no frames")
    return [(whole, checked_labels(whole, row)) for whole, row in named]


def read_counts(path: str | Path, lag: int, counting: Counting) -> Counts:
    """Read Matrix Market, scipy's sparse ``.npz``, ``.npy`` or a dense text matrix.

    The first row is state 0, unless the text has labels above and beside it, as pandas writes them.
    """
    from scipy.io import mmread
    from scipy.sparse import load_npz

    path, labels = Path(path), None
    with _reading(path):
        if ".mtx" in (suffix.lower() for suffix in path.suffixes[-2:]):
            matrix = mmread(io.StringIO(_matrix_market(path)))
        elif path.suffix.lower() == ".npz":
            matrix = load_npz(path)
            getattr(matrix, "check_format", lambda: None)()
        else:
            matrix = padded(_array(path))
            if matrix.ndim == 2 and len(matrix) > 1 and np.isnan(matrix[0, 0]):
                labels, above, matrix = matrix[1:, 0], matrix[0, 1:], matrix[1:, 1:]
                if not np.array_equal(labels, above):
                    raise InputError(
                        f"{path}: the first cell is empty, yet the row labels differ from the top"
                    )
    try:
        counts = as_counts(matrix, lag, counting)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if labels is not None:
        counts = replace(counts, states=_distinct_labels(labels, path)[counts.states])
    return counts


def read_lumping(path: str | Path, microstates: Ints) -> Lumping:
    """Read `microstate, macrostate` pairs, or one macrostate per line for each of `microstates`.

    `microstates` are the labels that occur in the data. A macrostate of -1 means none.
    """
    path, microstates = Path(path), np.sort(microstates)
    with _reading(path):
        binary = path.suffix.lower() in (".npy", *_PICKLE_SUFFIXES)
        named = None if binary else read_columns(path, ("microstate", "macrostate"))
        grid = padded(_array(path)) if named is None else named
    if grid.ndim == 2 and grid.shape[1] == 2:
        states, labels = _distinct_labels(grid[:, 0], path), grid[:, 1]
    elif grid.ndim == 1 or 1 in grid.shape:
        labels = grid.ravel()
        if len(labels) == len(microstates):
            states = microstates
        elif len(labels) == microstates[-1] + 1 or (
            microstates[0] == 0 and len(labels) > microstates[-1]
        ):
            states = np.arange(len(labels))
        else:
            raise InputError(
                f"{path} has {len(labels):,} macrostate labels for {len(microstates):,} "
                "microstates: write it as two columns, microstate and macrostate"
            )
    else:
        raise InputError(f"{path} must have one column, or two: microstate and macrostate")
    labels = checked_labels(str(path), labels, "entry").astype(np.int64)
    kept = np.flatnonzero(labels != GAP)
    if not len(kept):
        raise InputError(f"{path} gives no microstate a macrostate")
    kept = kept[np.argsort(states[kept])]
    return Lumping(states[kept], np.unique(labels[kept], return_inverse=True)[1], path.name)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Turn the many ways in which libraries report a bad file into one."""
    try:
        yield
    except InputError:
        raise
    except (
        OSError,
        ValueError,
        EOFError,
        KeyError,
        OverflowError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        if "pickle" in str(error) or "Python objects" in str(error):
            raise InputError(f"{path} {_PICKLE_ADVICE.format(path=str(path))}") from None
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', 0) or error}") from None


def _array(path: Path) -> Any:
    if path.suffix.lower() in _PICKLE_SUFFIXES:
        raise ValueError("a pickle")
    if path.suffix.lower() != ".npy":
        return read_grid(path)
    array = np.lib.format.open_memmap(path, "r")
    check_frame_count(array.size, str(path))
    return np.array(array)


def _npz_arrays(path: Path) -> dict[str, Any]:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        if {"format", "shape", "data"} <= set(archive):
            raise InputError(f"{path} is a sparse matrix, not trajectories: give it as counts")
        parts = archive.zip.infolist() if archive.zip else []
        check_frame_count(sum(part.file_size for part in parts) // 8, str(path))
        return {key: np.asarray(archive[key]) for key in archive}


def _hdf5_arrays(path: Path) -> dict[str, Any]:
    import h5py
    import hdf5plugin  # noqa: F401  (registers MSMBuilder's Blosc filter)

    with h5py.File(path, "r", locking=False) as file:
        names: list[str] = []
        file.visit(names.append)
        names = [name for name in names if isinstance(file[name], h5py.Dataset)]
        names = [name for name in names if re.fullmatch(r"arr_\d+", name)] or names
        check_frame_count(sum(math.prod(file[name].shape or ()) for name in names), str(path))
        if sorted(names) == ["array", "lengths"]:  # enspara's older layout
            pieces = np.split(file["array"][()], np.cumsum(file["lengths"][()])[:-1])
            return {str(i): piece for i, piece in enumerate(pieces)}
        return {name: np.asarray(file[name][()]) for name in sorted(names, key=natural_order)}


def _as_rows(table: Any, layout: Layout, path: Path) -> list[Any]:
    """Return the trajectories in an array or a list of rows."""
    if isinstance(table, np.ndarray):
        if table.ndim == 3 and table.shape[2] == 1:
            table = table[:, :, 0]
        if table.ndim != 2 or table.dtype.kind not in "iuf" or min(table.shape) < 2:
            return [_nan_as_gap(np.atleast_1d(table.squeeze()))]
    width = table.shape[1] if isinstance(table, np.ndarray) else max(map(len, table))
    if layout == "columns" or (layout == "auto" and len(table) >= width):
        grid = padded(table)
        if np.array_equal(grid[0], np.r_[np.nan, : width - 1], equal_nan=True):
            grid = grid[1:]  # pandas numbers its columns in a header.
        clocks = (grid[1:] > grid[:-1]).all(axis=0) & (len(grid) > max(width, 5))
        timed = clocks.any()
        if layout == "columns" or (timed and width == 2):
            return [_nan_as_gap(column) for column in grid.T[~clocks]]
        # Along time, a label often repeats.
        down, along = (np.mean(x[1:] == x[:-1]) for x in (grid, grid.T))
        if timed or width < 4 or len(grid) == width or along <= down:
            raise InputError(
                f"{path} has {len(grid):,} rows of up to {width:,} numbers. If these are "
                "microstate labels, say whether each trajectory is a row or a column, with "
                "layout: rows or layout: columns"
            )
    return [_nan_as_gap(row) for row in table]


def _nan_as_gap(labels: Floats) -> Floats:
    return np.where(np.isnan(labels), GAP, labels) if labels.dtype.kind == "f" else labels


def _distinct_labels(values: Floats, path: Path) -> Ints:
    labels = checked_labels(str(path), values, "entry").astype(np.int64)
    distinct, times = np.unique(labels, return_counts=True)
    if times.max() > 1:
        raise InputError(f"{path} lists microstate {distinct[times.argmax()]} more than once")
    if distinct[0] == GAP:
        raise InputError(f"{path} lists microstate {GAP}: labels start from 0")
    return labels


def _matrix_market(path: Path) -> str:
    """Return the text, having checked what scipy would misread or allocate without looking."""
    text = read_text(path).strip() + "\n"
    body = re.sub(r"(?m)^\s*%.*\n", "", text)
    banner = text.partition("\n")[0].lower()
    if "pattern" in banner:
        raise InputError(f"{path} is a pattern with no values, not counts")
    whole = "integer" in banner
    if slip := re.search(r"[^\s\d+-]" if whole else r"[^\s\d.eE+-]", body):
        line = body[body.rfind("\n", 0, slip.start()) + 1 :].partition("\n")[0]
        raise InputError(f"{path}: the line {line[:80]!r} is not valid Matrix Market")
    sizes = [int(size) for size in body.lstrip().partition("\n")[0].split()]
    if (sizes[2] if len(sizes) == 3 else math.prod(sizes)) > len(body):
        raise InputError(f"{path} is cut short: it has fewer entries than its header says")
    return text
