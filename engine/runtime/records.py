"""Records: HDF5 files that each hold one value, with a checksum of the whole file.

Arrays are contiguous datasets, aligned to 64 bytes. The dataset ``index`` is JSON that holds all
other values and each array's offset in the file. Large files are memory-mapped, so the ranks of a
node share one copy. The checksum is a CRC-32 in the first 8 bytes of HDF5's user block.
"""

import functools
import io
import json
import math
import mmap
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

from ...common.arrays import CACHE_LINE, aligned_zeros
from ...common.errors import InputError
from ...common.files import written_aside
from .plain import from_plain, revive_sparse, to_plain
from .versions import FORMAT, check_format

T = TypeVar("T")

_HEADER_BYTES = 512
_CHECKSUM_BYTES = 8
_MAPPED_FROM_BYTES = 1 << 18  # A map costs a file descriptor: not worth it for small files.
_ARRAY = "hdf5_dataset"


class DamagedError(InputError):
    """A file is not as it was written."""


def write_record(path: Path, value: object, label: str = "") -> None:
    """Save a value as an HDF5 file. If the process dies, the file is either complete or unchanged.

    Parameters
    ----------
    path : Path
        The file to write or replace.
    value : object
        Plain data: numbers, text, None, numeric arrays and sparse matrices, nested in any lists,
        dicts, named tuples and dataclasses.
    label : str, optional
        A short text for the file's header that says what the file holds.
    """
    write_image(path, record_image(value, label))


def write_image(path: Path, image: memoryview) -> None:
    """Write the bytes from `record_image` to `path`, atomically."""
    with written_aside(path, sync=True) as aside:
        aside.write_bytes(image)


def record_image(value: object, label: str) -> memoryview:
    """Build the file in memory, so that a full disk gives an ordinary OSError, not an HDF5 one."""
    import h5py

    buffer = io.BytesIO()
    layout = {"alignment_threshold": 0, "alignment_interval": CACHE_LINE}
    with h5py.File(buffer, "w", userblock_size=_HEADER_BYTES, **layout) as file:
        tree = _store_arrays(file, to_plain(value), "value")
        text = np.frombuffer(json.dumps(tree).encode(), np.uint8)
        index = _store_arrays(file, text, "index")
    image = buffer.getbuffer()
    header = {"skerry": FORMAT, "label": label, "index": [index["offset"], text.size]}
    padded = json.dumps(header).encode().ljust(_HEADER_BYTES - _CHECKSUM_BYTES)
    image[_CHECKSUM_BYTES:_HEADER_BYTES] = padded
    image[:_CHECKSUM_BYTES] = b"%08x" % zlib.crc32(image[_CHECKSUM_BYTES:])
    return image


def _store_arrays(file: Any, node: Any, name: str) -> Any:
    if isinstance(node, dict):
        return {
            key: _store_arrays(file, part, f"{name}/{_link_name(str(key))}")
            for key, part in node.items()
        }
    if isinstance(node, list):
        return [_store_arrays(file, part, f"{name}/{i}") for i, part in enumerate(node)]
    if not isinstance(node, np.ndarray):
        return node
    if node.dtype.kind not in "biuf":
        raise TypeError(f"cannot store {name}, an array of {node.dtype}")
    offset = _dataset_writer()(file, name, node)
    return {_ARRAY: name, "dtype": node.dtype.str, "shape": node.shape, "offset": offset}


@functools.cache
def _dataset_writer() -> Callable[[Any, str, NDArray[Any]], int]:
    """h5py's low-level calls take a fifth of the time of `create_dataset`."""
    from h5py import h5d, h5p, h5s, h5t

    untimed, with_groups = h5p.create(h5p.DATASET_CREATE), h5p.create(h5p.LINK_CREATE)
    untimed.set_obj_track_times(False)
    with_groups.set_create_intermediate_group(True)

    def write(file: Any, name: str, array: NDArray[Any]) -> int:
        kind, space = h5t.py_create(array.dtype), h5s.create_simple(array.shape)
        dataset = h5d.create(file.id, name.encode(), kind, space, untimed, with_groups)
        if not array.size:
            return 0
        dataset.write(h5s.ALL, h5s.ALL, np.ascontiguousarray(array), kind)
        return int(dataset.get_offset())

    return write


def _link_name(key: str) -> str:
    return quote(key, safe=" +").replace(".", "%2E") or "%"


def verified_label(path: Path) -> str:
    """Return a record's label, or raise `DamagedError`."""
    return str(_header(path, verify=True)["label"])


def label_of(path: Path) -> str:
    """Return a record's label without testing the checksum, unless the header is damaged."""
    with suppress(ValueError):
        return str(_header(path, verify=False)["label"])
    return verified_label(path)


def _header(path: Path, *, verify: bool) -> Any:
    with path.open("rb") as file:
        start = file.read(_HEADER_BYTES)
        if verify:
            checksum = zlib.crc32(start[_CHECKSUM_BYTES:])
            while chunk := file.read(1 << 20):
                checksum = zlib.crc32(chunk, checksum)
            if len(start) < _HEADER_BYTES or start[:_CHECKSUM_BYTES] != b"%08x" % checksum:
                raise DamagedError(f"{path} is damaged: its checksum does not match")
    header = json.loads(start[_CHECKSUM_BYTES:])
    check_format(header["skerry"], path)
    return header


def read_record(path: Path, kind: type[T], *, verify: bool = True) -> T:
    """Read a value that `write_record` saved.

    Parameters
    ----------
    path : Path
        The file.
    kind : type
        The value's type, such as a dataclass or ``list[float]``.
    verify : bool
        Whether to test the checksum first. A damaged file then raises `InputError`.

    Returns
    -------
    object
        The value. Writing to its arrays never changes the file.
    """
    start, size = _header(path, verify=verify)["index"]
    content = _content(path)

    def revive(node: dict[str, Any]) -> Any:
        if node.keys() != {_ARRAY, "dtype", "shape", "offset"}:
            return revive_sparse(node)
        shape = node["shape"]
        return np.frombuffer(content, node["dtype"], math.prod(shape), node["offset"]).reshape(
            shape
        )

    return from_plain(json.loads(content[start : start + size].tobytes(), object_hook=revive), kind)


def _content(path: Path) -> NDArray[np.uint8]:
    size = path.stat().st_size
    with path.open("rb") as file:
        if size >= _MAPPED_FROM_BYTES:
            return np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY), np.uint8)
        content = aligned_zeros((size,), np.uint8)
        file.readinto(content.data)
        return content
