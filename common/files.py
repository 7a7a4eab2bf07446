"""Atomic writing of files, and waiting for a file that another host has written."""

import hashlib
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

UNFINISHED = ".unfinished"
#: NFS may show a missing or an outdated file for up to a minute after it was written.
SECONDS_TO_APPEAR = 70.0


@contextmanager
def written_aside(path: Path, *, sync: bool = False) -> Iterator[Path]:
    """Yield a temporary path to write to, and rename it to `path` if the block succeeds.

    With `sync`, the content reaches the disk first, so that it survives a power cut too.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    # A random name, because process IDs are not unique across hosts.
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


def await_file(path: Path, is_current: Callable[[Path], bool] = Path.exists) -> None:
    """Wait until this host sees the file that another has just written, or until time is up."""
    deadline, pause = time.monotonic() + SECONDS_TO_APPEAR, 0.01
    while time.monotonic() < deadline:
        with suppress(OSError):
            if is_current(path):
                return
        time.sleep(pause)
        pause = min(2 * pause, 1.0)
        with suppress(OSError):
            os.scandir(path.parent).close()  # Opening a folder makes NFS ask the server.


def sha256_of(path: Path) -> str:
    """Return the digest of a file's content, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
