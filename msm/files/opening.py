"""What the readers of trajectories, counts and lumpings share."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ..trajectories import GAP, Floats, Ints, check_frame_count, checked_labels

_PICKLE_SUFFIXES = (".pkl", ".pickle")
_PICKLE_ADVICE = (
    "is a pickle, which can run code when opened. If you trust it, convert it with: "
    "import numpy as np; np.savez('trajectories.npz', *np.load({path!r}, allow_pickle=True))"
)


@contextmanager
def opening(path: Path) -> Iterator[None]:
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


def read_npy(path: Path) -> NDArray[Any] | None:
    """Return the array in an ``.npy`` file, or None for a file that may be text."""
    if path.suffix.lower() in _PICKLE_SUFFIXES:
        raise ValueError("a pickle")
    if path.suffix.lower() != ".npy":
        return None
    array = np.lib.format.open_memmap(path, "r")
    check_frame_count(array.size, str(path))
    return np.array(array)


def distinct_labels(values: Floats, path: Path) -> Ints:
    """Return `values` as microstate labels, of which none may repeat."""
    labels = checked_labels(str(path), values, "entry").astype(np.int64)
    distinct, times = np.unique(labels, return_counts=True)
    if times.max() > 1:
        raise InputError(f"{path} lists microstate {distinct[times.argmax()]} more than once")
    if distinct[0] == GAP:
        raise InputError(f"{path} lists microstate {GAP}: labels start from 0")
    return labels
