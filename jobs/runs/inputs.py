"""Checksums of a run's input files, to notice if one changes during the run."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ...common.errors import InputError
from ...common.files import sha256_of


class DigestedInputs:
    """Computes the SHA-256 digests of `paths`, and can check later that the files are unchanged."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = list(paths)
        self._stamps: list[tuple[int, ...]] = []
        self.digests: list[str] = []
        for path in paths:
            try:
                self._stamps.append(_stamp(path))
                if not path.is_file() and not path.is_dir():
                    raise InputError(
                        f"{path} is a pipe or a device, but a run reads its inputs again when it "
                        "resumes: save it to a file first"
                    )
                self.digests.append(sha256_of(path))
            except OSError as error:
                raise InputError(f"cannot read {path}: {error.strerror}") from None

    def check_unchanged(self) -> None:
        """Refuse to go on if a file's content is no longer what was digested."""
        for at, path in enumerate(self.paths):
            with suppress(FileNotFoundError):  # A task that needs the file will report that.
                if (stamp := _stamp(path)) != self._stamps[at]:
                    if sha256_of(path) != self.digests[at]:
                        raise InputError(
                            f"{path} changed while the run was using it. Put it back and resume "
                            "the run, or start the run again."
                        )
                    self._stamps[at] = stamp


def _stamp(path: Path) -> tuple[int, ...]:
    state = path.stat()
    return state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns
