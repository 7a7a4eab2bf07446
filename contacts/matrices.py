"""Reading a user's own L x L scores, such as CCMpred's."""

from pathlib import Path

import numpy as np

from ..common.errors import InputError
from ..common.tables.squares import is_numbering, read_square
from .residues import MAX_LENGTH, Floats32

MATRIX_SUFFIXES = (".mat", ".ccmpred", ".txt", ".tsv", ".csv", ".npy")
_MAX_FILE_BYTES = 32 * MAX_LENGTH**2


def read_matrix(path: str | Path, length: int) -> Floats32:
    """Read your own scores of residue pairs.

    Parameters
    ----------
    path : str or Path
        Delimited text or ``.npy``, in the order of the query. Row and column labels, CCMpred's
        ``#>META>`` line and the diagonal are skipped. The two triangles are averaged, unless one
        of them is all zero.
    length : int
        The query's number of residues.

    Returns
    -------
    ndarray of float32, shape (length, length)
        Symmetric, with zeros on the diagonal.
    """
    path = Path(path)
    if path.is_file() and path.stat().st_size > _MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than any matrix of {MAX_LENGTH:,} residues")
    matrix = _binary(path) if path.suffix.lower() == ".npy" else _text(path, length)
    if matrix.shape != (length, length):
        shape = " x ".join(map(str, matrix.shape))
        raise InputError(f"{path} is {shape}, but the query has {length} residues")
    np.fill_diagonal(matrix, 0)
    if not np.isfinite(matrix).all():
        row, column = np.argwhere(~np.isfinite(matrix))[0] + 1
        raise InputError(f"{path}, row {row}, column {column}: not a finite number")
    both = np.triu(matrix).any() and np.tril(matrix).any()
    return np.asarray((matrix + matrix.T) / (2 if both else 1))


def _binary(path: Path) -> Floats32:
    try:
        return np.array(np.load(path, mmap_mode="r"), np.float32)
    except (OSError, ValueError, TypeError, EOFError) as error:
        raise InputError(f"cannot read {path} as an array of numbers: {error}") from None


def _text(path: Path, length: int) -> Floats32:
    square = read_square(path)
    # The query's length says whether the first row and column are labels.
    header, index = (size == length + 1 for size in square.values.shape)
    bare = square.without_labels(header, index)
    if any(x is not None and not is_numbering(x, anywhere=True) for x in (bare.above, bare.beside)):
        bare = square
    elif square.values.shape == (length, length) and square.seems_labelled():
        raise InputError(
            f"{path} has {length} rows, but the first row and column look like residue numbers, "
            f"which leaves too few for the query's {length} residues"
        )
    return bare.values.astype(np.float32)
