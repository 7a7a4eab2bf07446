"""Opening a labelled table in whichever format it is."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from ..errors import InputError
from .arrays import open_hdf5, open_npz
from .source import TableSource
from .stream import LineStream

_ARRAYS = {".npz": open_npz, ".h5": open_hdf5, ".hdf5": open_hdf5, ".hdf": open_hdf5}
_UNREAD = (".xls", ".xlsx", ".ods", ".parquet", ".npy", ".pkl", ".json")


@contextmanager
def open_table(path: Path, expected: Sequence[str], header: bool = True) -> Iterator[TableSource]:
    """Open `path`. The `expected` column names help to find a header below titles.

    Without a `header`, the columns of delimited text are called V1, V2 and so on, as in R.
    """
    suffix = path.suffix.lower()
    if suffix in _UNREAD:
        raise InputError(f"{path}: save it as CSV, TSV, SVMlight, NPZ or HDF5")
    if suffix in _ARRAYS:
        with _ARRAYS[suffix](path) as source:
            yield source
        return
    from .delimited import Delimited
    from .svmlight import Svmlight, looks_like_svmlight

    with closing(LineStream(path)) as stream:
        if looks_like_svmlight(stream.opening):
            yield Svmlight(stream)
        else:
            yield Delimited(stream, expected, header)
