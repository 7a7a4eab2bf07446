"""Opening a labelled table in whichever format it is."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import pairwise
from pathlib import Path

from ..errors import InputError
from .arrays import open_hdf5, open_npz
from .source import TableSource
from .stream import LineStream, Span

_ARRAYS = {".npz": open_npz, ".h5": open_hdf5, ".hdf5": open_hdf5, ".hdf": open_hdf5}
_UNREAD = (".xls", ".xlsx", ".ods", ".parquet", ".npy", ".pkl", ".json")
_SPAN_BYTES = 1 << 25
_FEWEST_SPAN_ROWS = 20_000  # Each column of a span has a fixed cost.


@contextmanager
def open_table(
    path: Path, expected: Sequence[str], header: bool = True, span: Span | None = None
) -> Iterator[TableSource]:
    """Open `path`. The `expected` column names help to find a header below titles.

    Without a `header`, the columns of delimited text are called V1, V2 and so on, as in R. Given
    one of the file's `table_spans`, only the rows in that part of the file are read.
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
            text = Delimited(stream, expected, header)
            if span:
                stream.keep_to(span)
            yield text


def table_spans(path: Path) -> list[Span]:
    """Cut a large file of delimited text at line ends, so that ranks can read a part each.

    Any other file gives no spans. A cut may fall inside a quoted cell, in which case reading the
    span before it raises `InputError`.
    """
    size = path.stat().st_size if path.is_file() else 0
    if size < 2 * _SPAN_BYTES or path.suffix.lower() in (".gz", *_ARRAYS, *_UNREAD):
        return []
    from .svmlight import looks_like_svmlight

    with closing(LineStream(path)) as stream:
        opening = stream.opening
    least = max(_SPAN_BYTES, _FEWEST_SPAN_ROWS * len(opening[-1]), 8 * sum(map(len, opening)))
    if (count := size // least) < 2 or looks_like_svmlight(opening):
        return []
    cuts = [0]
    with path.open("rb") as file:
        for number in range(1, count):
            file.seek(size * number // count)
            if not file.readline(least // 2).endswith(b"\n"):
                return []
            cuts.append(file.tell())
    return list(pairwise([*cuts, size]))
