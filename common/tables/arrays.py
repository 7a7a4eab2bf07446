"""Tables kept as arrays, in NPZ or HDF5 files."""

import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .source import BATCH_CELLS, ColumnKind, NotANumber, TableSource, Text, check_width, spelled

NAMES = "feature_names"
_LARGEST_IN_MEMORY = 1 << 26


class ArrayPlace(NamedTuple):
    """Where a column is: an array, and in it a field's name or a position."""

    array: str
    part: str | int


@dataclass(frozen=True)
class ArrayBatch:
    """Rows of some arrays, each a record array or of two dimensions."""

    path: Path
    names: Sequence[str]
    places: Sequence[ArrayPlace]
    arrays: Mapping[str, NDArray[Any]]
    lines: NDArray[np.int64]

    def _column(self, column: int) -> NDArray[Any]:
        name, part = self.places[column]
        return self.arrays[name][part] if isinstance(part, str) else self.arrays[name][:, part]

    def kind(self, column: int) -> ColumnKind:
        return "numbers" if self._column(column).dtype.kind in "biuf" else "text"

    def numbers(self, columns: Sequence[int]) -> NDArray[np.floating]:
        pieces = [np.empty((len(self.lines), 0), np.float32)]
        for name, run in groupby(columns, key=lambda column: self.places[column].array):
            alike = list(run)
            array = self.arrays[name]
            for column in alike if array.dtype.names else alike[:1]:
                if self.kind(column) != "numbers":
                    raise NotANumber(f"{self.path}: {self.names[column]!r} holds text, not numbers")
            if array.dtype.names:
                pieces += [self._column(column)[:, None] for column in alike]
            else:
                parts = [int(self.places[one].part) for one in alike]
                whole = parts == list(range(array.shape[1]))
                pieces.append(array if whole else array.take(parts, axis=1))
        if len(pieces) == 2 and pieces[1].dtype.kind == "f" and pieces[1].dtype.itemsize >= 4:
            return pieces[1]
        return np.concatenate(pieces, axis=1)

    def text(self, column: int) -> Text:
        return Text.of(self._column(column))

    def verbatim(self, column: int) -> list[str]:
        return list(map(spelled, self._column(column)))


class Arrays(TableSource):
    """Arrays of equal length, side by side. Each gives one column, or one for each of its own."""

    unit = "row"

    def __init__(self, path: Path, arrays: Mapping[str, Any]) -> None:
        super().__init__(path)
        self._arrays = {name: one for name, one in arrays.items() if name != NAMES and one.shape}
        if not self._arrays:
            raise InputError(f"{path} holds no arrays at its top level: save X and y there")
        lengths = Counter(one.shape[0] for one in self._arrays.values())
        if len(lengths) > 1:
            shapes = ", ".join(f"{name} {one.shape}" for name, one in self._arrays.items())
            raise InputError(f"{path}: each array needs one entry for each row, but has {shapes}")
        (self._rows,) = lengths
        given = [spelled(name) for name in arrays[NAMES][:]] if NAMES in arrays else None
        self._names: list[str] = []
        self._places: list[ArrayPlace] = []
        for name, array in self._arrays.items():
            self._add(name, array.shape[1:], array.dtype, given)
        if given is not None and not set(given) <= set(self._names):
            raise InputError(f"{path}: no array has a column for each of the {len(given)} {NAMES}")

    def _add(self, name: str, shape: tuple[int, ...], dtype: Any, given: list[str] | None) -> None:
        fields = [dtype[field] for field in dtype.names] if dtype.names else [dtype]
        if len(shape) > (not dtype.names) or any(one.kind not in "biufSUO" for one in fields):
            raise InputError(f"{self.path}: {name} is not a column or table of numbers or text")
        width = shape[0] if shape else 1
        check_width(len(self._names) + width, self.path)
        if dtype.names:
            self._names += dtype.names
        elif shape and given is not None and len(given) == width:
            self._names += given
        else:
            self._names += [name] if width == 1 else [f"{name}[{i}]" for i in range(width)]
        self._places += [ArrayPlace(name, part) for part in dtype.names or range(width)]

    def names(self) -> list[str]:
        return self._names

    def rows_ahead(self) -> int:
        return int(self._rows)

    def batches(self) -> Iterator[ArrayBatch]:
        step = max(1, BATCH_CELLS // max(len(self._names), 1))
        for start in range(0, self._rows, step):
            with _readable(self.path):
                parts = {name: one[start : start + step] for name, one in self._arrays.items()}
            for name, part in parts.items():
                parts[name] = part if part.dtype.names else part.reshape(len(part), -1)
            rows = np.arange(start, min(start + step, self._rows)) + 1
            yield ArrayBatch(self.path, self._names, self._places, parts, rows)


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"cannot read {path}: {error}") from None


@contextmanager
def open_hdf5(path: Path) -> Iterator[Arrays]:
    """Open the datasets at the top level of an HDF5 file."""
    import h5py
    import hdf5plugin  # noqa: F401  (registers compression filters)

    with _readable(path):
        file = h5py.File(path, "r", locking=False)
    with file:
        yield Arrays(path, {k: one for k, one in file.items() if isinstance(one, h5py.Dataset)})


class _Mapped:
    """An NPY file, mapped afresh for each read so that its pages do not pile up in memory."""

    def __init__(self, path: str) -> None:
        self._path = path
        whole = np.load(path, mmap_mode="r")
        self.shape, self.dtype = whole.shape, whole.dtype

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        return np.array(np.load(self._path, mmap_mode="r")[rows])


@contextmanager
def open_npz(path: Path) -> Iterator[Arrays]:
    """Open an NPZ file. An array over 64 MB is unpacked into ``TMPDIR``, and read from there."""
    arrays: dict[str, Any] = {}
    with ExitStack() as stack:
        with _readable(path), zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                name = member.filename.removesuffix(".npy")
                try:
                    if member.file_size > _LARGEST_IN_MEMORY:
                        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="skerry-"))
                        arrays[name] = _Mapped(archive.extract(member, folder))
                    else:
                        with archive.open(member) as file:
                            arrays[name] = np.lib.format.read_array(file)
                except ValueError:
                    raise InputError(
                        f"{path}: {name} is not an array of numbers or text. Pickled objects are "
                        f"unsafe to open: save {name}.astype(float) or {name}.astype(str)"
                    ) from None
        yield Arrays(path, arrays)
