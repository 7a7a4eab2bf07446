"""Writing a file so that it is whole or absent, whenever the process dies."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

UNFINISHED = ".unfinished"


@contextmanager
def written_aside(path: Path, *, sync: bool = False) -> Iterator[Path]:
    """Yield a path to write, which replaces `path` if the block succeeds.

    With `sync`, the content reaches the disk first, so that it survives a power cut too.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    # Not the process's number, which a process on another host may share.
    aside = path.with_name(f".{path.name[:40]}.{os.urandom(6).hex()}{UNFINISHED}")
    try:
        yield aside
        if sync:
            with aside.open("rb") as file:
                os.fsync(file)
        aside.replace(path)
    except OSError as error:
        if error.filename in (None, str(aside)):
            error.filename = str(path)
        raise
    finally:
        aside.unlink(missing_ok=True)
