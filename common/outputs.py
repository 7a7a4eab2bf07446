"""The rule for every output: Skerry replaces a file only if it wrote it for the same purpose.

A ledger, which is a hidden file in the output folder, lists each written file and its checksum.
"""

import fcntl
import functools
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from .errors import InputError
from .files import sha256_of, written_aside

#: The file that lists what Skerry wrote in a folder.
LEDGER = ".skerry-outputs"


class _Entry(NamedTuple):
    name: str
    purpose: str
    sha256: str
    made_from: str


@dataclass(frozen=True)
class Outputs:
    """The files that a command writes for one purpose.

    A link is followed, and a pipe or a device is written to; none of them is replaced.

    Parameters
    ----------
    purpose : str
        What the files are, such as ``"predictions"``.
    force : bool
        Whether other files may be replaced too.
    folder : Path, optional
        The folder whose ledger lists all of the files. By default it is each file's own.
    inputs : sequence of Path
        The command's inputs, which not even `force` replaces.
    """

    purpose: str
    force: bool = False
    folder: Path | None = None
    inputs: Sequence[Path] = ()

    def check(self, paths: Iterable[Path]) -> None:
        """Refuse unless each of `paths` may be written. Call it before any long work."""
        for path in paths:
            if path.is_dir():
                raise InputError(f"{path} is a folder, where a file is to be written")
            if not path.exists():
                if not (above := next(p for p in path.absolute().parents if p.exists())).is_dir():
                    raise InputError(f"cannot write {path}, since {above} is not a folder")
            elif not _is_stream(path):
                if path.resolve() in self._inputs:
                    raise InputError(f"writing {path} would overwrite an input: name another place")
                if not (self.force or path.stat().st_size == 0 or self._entries_of(path)):
                    raise InputError(
                        f"{path} exists, and was either edited or not written by Skerry as "
                        f"{self.purpose}. "
                        "Move it away, or add --force (force=True in Python) to replace it."
                    )

    @contextmanager
    def written(self, path: Path, made_from: str = "") -> Iterator[Path]:
        """Yield a file to write, whose content goes to `path` if the block succeeds.

        `made_from` is a digest of the work behind the file, which `holds` can ask for later.
        """
        self.check([path])
        if _is_stream(path):
            with tempfile.NamedTemporaryFile() as buffer:
                yield Path(buffer.name)
                with Path(buffer.name).open("rb") as source, path.open("ab") as stream:
                    shutil.copyfileobj(source, stream)
        else:
            with written_aside(path.resolve()) as aside:
                yield aside
                # Before the rename, so that a kill never leaves an unlisted file.
                self._record(path, aside, made_from)

    def holds(self, path: Path, made_from: str) -> bool:
        """Return whether `path` is unedited, and was written with this `made_from` digest."""
        return path.is_file() and any(e.made_from == made_from for e in self._entries_of(path))

    def adopt(self, paths: Iterable[Path]) -> None:
        """Add files to the ledger that Skerry wrote before it kept one."""
        for path in filter(Path.is_file, paths):
            self._record(path, path, "")

    @property
    def has_ledger(self) -> bool:
        """Whether anything has been written in `folder` for this purpose."""
        return bool(self._names())

    def listed(self) -> list[Path]:
        """Return the files in `folder` whose names were written for this purpose."""
        return [path for path in self._names() if path.is_file()]

    def remove(self) -> None:
        """Remove the files that `listed` gives, because they are out of date."""
        self.check(paths := self.listed())
        for path in paths:
            if not path.is_symlink():  # It stays, to be written through again.
                path.unlink()

    def discard(self, paths: Iterable[Path]) -> None:
        """Remove those of `paths` that are as Skerry wrote them, and leave any other."""
        for path in paths:
            if path.is_file() and not path.is_symlink() and self._entries_of(path):
                path.unlink()

    def _names(self) -> list[Path]:
        assert self.folder is not None
        return [
            self.folder / name
            for name, entries in _read_ledger(self.folder / LEDGER).items()
            if any(entry.purpose == self.purpose for entry in entries)
            # The ledger of someone else's run must not be able to name our other files.
            and (self.folder / name).parent.resolve().is_relative_to(self.folder.resolve())
        ]

    @functools.cached_property
    def _inputs(self) -> set[Path]:
        return {path.resolve() for path in self.inputs}

    def _place(self, path: Path) -> tuple[Path, str]:
        """Return the ledger that lists `path`, and its name there."""
        if self.folder is None:
            return path.resolve().with_name(LEDGER), path.resolve().name
        return self.folder / LEDGER, str(path.relative_to(self.folder))

    def _entries_of(self, path: Path) -> list[_Entry]:
        ledger, name = self._place(path)
        named = [e for e in _read_ledger(ledger).get(name, ()) if e.purpose == self.purpose]
        digest = sha256_of(path) if named else ""
        return [entry for entry in named if entry.sha256 == digest]

    def _record(self, path: Path, content: Path, made_from: str) -> None:
        ledger, name = self._place(path)
        entry = _Entry(name, self.purpose, sha256_of(content), made_from)
        if entry not in _read_ledger(ledger).get(name, ()):
            with ledger.open("a", encoding="ascii") as file:
                with suppress(OSError):  # Without locks a line may be lost, which is safe.
                    fcntl.flock(file, fcntl.LOCK_EX)
                file.write(f"\n{json.dumps(entry)}\n")  # The first newline ends any truncated line.


@dataclass
class _Ledger:
    """A ledger as far as this process has read it, so that a large batch reads each line once."""

    entries: dict[str, list[_Entry]]
    offset: int = 0
    last_line: bytes = b""


_ledgers: dict[Path, _Ledger] = {}


def _read_ledger(path: Path) -> dict[str, list[_Entry]]:
    if not path.exists():
        return {}
    ledger = _ledgers.setdefault(path, _Ledger({}))
    with path.open("rb") as file:
        file.seek(ledger.offset - len(ledger.last_line))
        if file.read(len(ledger.last_line)) != ledger.last_line:  # The file was replaced.
            ledger = _ledgers[path] = _Ledger({})
            file.seek(0)
        for line in file:
            with suppress(ValueError, TypeError):
                entry = _Entry(*json.loads(line))
                ledger.entries.setdefault(str(entry.name), []).append(entry)
                ledger.offset, ledger.last_line = file.tell(), line
    return ledger.entries


def _is_stream(path: Path) -> bool:
    """Return whether `path` is a pipe or a device. ``/dev/stdout`` always counts as one."""
    name = os.path.abspath(path)  # noqa: PTH100  (resolving would hide it)
    is_descriptor = name.startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))
    return is_descriptor or (path.exists() and not path.is_file())
