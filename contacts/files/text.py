"""What the readers of protein files share."""

from pathlib import Path

from ...common.errors import InputError
from ...common.text import reading

MAX_FILE_BYTES = 2**30
_BLOCK = 2**22


def split_name(path: Path) -> tuple[str, str]:
    """Return a file's id and lower-case suffix: ``1abc.A3M.gz`` gives ``1abc`` and ``.a3m``."""
    plain = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    return plain.stem, plain.suffix.lower()


def file_identity(path: Path) -> object:
    """Return what all the names of one file share, whether they are soft or hard links."""
    if not path.exists():
        return path
    status = path.stat()
    return status.st_dev, status.st_ino


def read_bounded(path: Path) -> str:
    """Return a file's text, unless it is past the size limit, packed or unpacked."""
    blocks: list[str] = []
    with reading(path) as file:
        while max(path.stat().st_size, len(blocks) * _BLOCK - _BLOCK) <= MAX_FILE_BYTES:
            if not (block := file.read(_BLOCK)):
                return "".join(blocks)
            blocks.append(block)
    raise InputError(f"{path} is over the limit of 1 GiB of text")
