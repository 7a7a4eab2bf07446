"""Files of trajectories."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ...common.errors import InputError
from ...common.names import natural_order, short_names
from ...common.tables.grids import read_grid
from ..trajectories import GAP, Ints, Trajectories, check_frame_count, checked_labels, join
from .layouts import Layout, Reading, Undecided, counts_frames, runs_in_array, runs_in_grid
from .opening import opening, read_npy

HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf")
_COORDINATE_SUFFIXES = (".xtc", ".dcd", ".trr", ".nc", ".pdb", ".gro", ".lh5")


def read_trajectories(
    paths: str | Path | Sequence[str | Path],
    layout: Layout = "auto",
    *,
    columns: Sequence[int | str] = (),
    header: bool | None = None,
    index: bool | None = None,
    blank_lines: Literal["split", "skip"] | None = None,
) -> Trajectories:
    """Read trajectories of microstate labels.

    The settings are needed only for a file that could be read in two ways. The error then names
    the one that decides.

    Parameters
    ----------
    paths : str, Path or a sequence of them
        Text, ``.npy``, ``.npz`` and HDF5 files (MSMBuilder's and enspara's). A file holds one
        label a line, or one trajectory a row, column or dataset. Each file counts once, however
        many links lead to it.
    layout : {"auto", "rows", "columns"}
        Whether a table's trajectories are its rows or its columns.
    columns : sequence of str or int
        The columns that hold labels, by name or by their number from 1.
    header, index : bool, optional
        Whether the first row, and the first column, only number the other cells.
    blank_lines : {"split", "skip"}, optional
        Whether a blank line or a comment between labels starts a new trajectory.

    Returns
    -------
    Trajectories
        With your own labels, and -1 for padding and missing frames.

    Notes
    -----
    Text may be gzipped. Spaces, tabs, commas and semicolons separate cells. Titles, comments (after
    ``#``, ``%`` or ``@``), and the headers and row names of pandas and R are skipped. In a single
    column, pandas' header ``0`` cannot be told from a label, and is read as one frame. A blank line
    after every label is only spacing.

    A column of times or frame numbers starts a new trajectory wherever it jumps or starts again,
    and uneven spacing is refused. A column named run, replica, trajectory or walker gives one
    trajectory for each run.

    A table is read by rows, which may differ in length, if it is wide and its labels do not repeat
    clearly more often down its columns. It is also read by rows if it has at least four columns
    and they repeat clearly more often along its rows.

    An ``.npz`` file gives all its arrays in stored order. MSMBuilder's HDF5 files (``arr_0``, with
    zlib or Blosc) have one trajectory a row. Enspara's have one a dataset, or else an ``array`` and
    its ``lengths``. Ragged arrays in one ``.npy`` file are a pickle, and are refused.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp()) / "runs.csv"
    >>> _ = path.write_text("frame,state\\n0,4\\n1,4\\n2,7\\n0,7\\n1,7\\n")
    >>> [run.tolist() for run in read_trajectories(path).split()]
    [[4, 4, 7], [7, 7]]
    """
    files = distinct_files([Path(paths)] if isinstance(paths, str | Path) else [*map(Path, paths)])
    chosen: list[int | str] = [columns] if isinstance(columns, int | str) else list(columns)
    reading = Reading(layout, chosen, header, index, blank_lines)
    try:
        names = zip(files, short_names(files), strict=True)
        return join([named for path, name in names for named in read_named(path, name, reading)])
    except Undecided as error:
        raise Undecided(f"{error}. In Python, these keys are keyword arguments") from None


def distinct_files(paths: Sequence[Path]) -> list[Path]:
    """Return `paths` without those that lead to an earlier one's file, as links do."""
    first: dict[object, Path] = {}
    for path in paths:
        with opening(path):
            state = path.stat()
        first.setdefault((state.st_dev, state.st_ino) if state.st_ino else path.resolve(), path)
    return list(first.values())


def read_named(path: Path, name: str, reading: Reading) -> list[tuple[str, Ints]]:
    """Return the trajectories in one file, each with a name that starts with `name`."""
    suffix = path.suffix.lower()
    if suffix in _COORDINATE_SUFFIXES:
        raise InputError(f"{path} holds coordinates: to cluster them, use data.coordinates")
    if suffix == ".mtx":
        raise InputError(f"{path} is a matrix, not trajectories: give it as counts")
    with opening(path):
        if suffix in HDF5_SUFFIXES:
            arrays: dict[str, Any] = _hdf5_arrays(path)
        else:
            arrays = _npz_arrays(path) if suffix == ".npz" else {"": read_npy(path)}
    if len(arrays) > 1:  # Times may be stored beside the labels, under a name of their own.
        arrays = {k: x for k, x in arrays.items() if k.startswith("arr_") or not counts_frames(x)}
    named = []
    for key, array in arrays.items():
        whole = f"{name}:{key}" if len(arrays) > 1 else name
        if array is None:
            runs = runs_in_grid(read_grid(path), reading)
        else:
            msmbuilder = suffix in HDF5_SUFFIXES and key == "arr_0"
            runs = runs_in_array(array, reading, path, usually_rows=msmbuilder)
        named += [(f"{whole}:{i}" if len(runs) > 1 else whole, run) for i, run in enumerate(runs)]
    if not any(len(run) for _, run in named):
        raise InputError(f"{path} holds no frames")
    return [(whole, checked_labels(whole, _nan_as_gap(run))) for whole, run in named]


def _nan_as_gap(labels: Any) -> Any:
    missing = np.isnan(labels) if labels.dtype.kind == "f" else np.False_
    return np.where(missing, GAP, labels) if missing.any() else labels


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
