"""A text file read once, in whole lines, whose opening can be looked at first."""

import io
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TextIO

from ..errors import InputError
from ..text import reading
from .layout import holds_data

_OPENING_CHARACTERS = 1 << 16
_FEWEST_OPENING_ROWS = 12

Span = tuple[int, int]  # The bytes at which some whole lines of a file start and end.


class LineStream:
    """`opening` holds the first lines, which are still to be read. `line` counts those that are."""

    def __init__(self, path: Path) -> None:
        self.path, self.line = path, 0
        self._blocks = _blocks(path)
        next(self._blocks)
        self.opening = io.StringIO(self._blocks.send(_OPENING_CHARACTERS)).readlines()
        rows = sum(map(holds_data, self.opening))
        while rows < _FEWEST_OPENING_ROWS and (line := self._blocks.send(0)):
            self.opening.append(line)
            rows += holds_data(line)
        self._unread = io.StringIO("".join(self.opening))

    def keep_to(self, span: Span) -> None:
        """Read only the lines of `span`. Line numbers are right only in the first span."""
        self._blocks.close()
        self._blocks, self._unread = _blocks_within(self.path, span), io.StringIO()
        next(self._blocks)
        self.line = len(self.opening) if span[0] else 0

    def read(self, size: int) -> str:
        """Return `size` characters and the rest of their last line, or nothing at the end."""
        text = _whole_lines(self._unread, size)
        if len(text) <= size:
            text += self._blocks.send(size - len(text))
        self.line += text.count("\n")
        return text

    def numbered(self) -> Iterator[tuple[int, str]]:
        """Yield the further lines with their numbers, reading each only when it is wanted."""
        while line := self.read(0):
            yield self.line, line

    def close(self) -> None:
        self._blocks.close()


def _blocks(path: Path) -> Generator[str, int, None]:
    """Yield a block for each size sent. As a generator, it catches only its own read errors."""
    with reading(path) as file:
        size = yield ""
        while True:
            size = yield _whole_lines(file, size)


def _blocks_within(path: Path, span: Span) -> Generator[str, int, None]:
    try:
        with path.open("rb") as whole:
            whole.seek(span[0])
            content = io.BytesIO(whole.read(span[1] - span[0]))
        file = io.TextIOWrapper(content, "utf-8" if span[0] else "utf-8-sig")
        size = yield ""
        while True:
            size = yield _whole_lines(file, size)
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"cannot read {path}: {error}") from None


def _whole_lines(file: TextIO, size: int) -> str:
    text = file.read(size) + file.readline()
    return text + "\n" if text and text[-1] != "\n" else text
