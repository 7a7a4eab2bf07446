"""SVMlight and LIBSVM files, SVMcon's among them.

A feature's name is its index as written, so whether indices start at 0 or 1 is never guessed.
"""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..errors import InputError
from .arrays import ArrayBatch, ArrayPlace
from .cells import strings
from .source import BATCH_CELLS, MOST_CELLS, TableSource, check_width
from .stream import LineStream

_LINE = re.compile(r"\s*([^\s:,;]+\s+)?(qid:\d+\s+)?(\d+:[^\s:;]+\s*)+")
_START = re.compile(r"(?:([^\s:]+)(?:\s+|$))?(?:qid:\d+\s*)?")
_PAIR = r"^\d+:[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|(?i:nan|inf))$"
_BATCH_CHARACTERS = 1 << 22


def looks_like_svmlight(opening: list[str]) -> bool:
    """Tell whether the first line of more than one word is a label and index:value pairs."""
    lines = (line.partition("#")[0] for line in opening)
    first = next((line for line in lines if re.search(r"[:,;]|\S\s+\S", line)), "")
    return _LINE.fullmatch(" ".join(first.split()[:8])) is not None


class _Block(NamedTuple):
    """Some examples. Those values of example `i` that are not 0 start at ``starts[i]``."""

    lines: NDArray[np.int64]
    labels: NDArray[np.str_]
    starts: NDArray[np.intp]
    indices: NDArray[np.int32]
    values: NDArray[np.float64]


class Svmlight(TableSource):
    """Column 0 holds the labels, and column i + 1 the index i. What a line leaves out is 0."""

    def __init__(self, stream: LineStream) -> None:
        super().__init__(stream.path)
        self._stream = stream
        self._held: deque[_Block] = deque()
        self._width = 0  # Of the batches.
        self._lowest, self._highest = 1, 0  # Of the indices in the file.

    def names(self) -> list[str]:
        self.rows_ahead()
        check_width(self._highest + 1, self.path)
        self._width = max(self._width, self._highest + 1)
        return ["", "" if self._lowest else "0", *map(str, range(1, self._width))]

    def rows_ahead(self) -> int:
        """Read to the end, or until the rows are too many, and hold them sparse."""
        rows = sum(len(block.lines) for block in self._held)
        for block in self._blocks():
            self._held.append(block)
            rows += len(block.lines)
            if rows * max(self._width, self._highest) > MOST_CELLS:
                break
        return rows

    def find(self, names: Sequence[str], *, every: bool = False) -> list[int]:
        for name in names:
            if not name.isdecimal():
                raise InputError(f"{self.path} has no column {name!r}: SVMlight has only indices")
            self._width = max(self._width, int(name) + 1)
        check_width(self._width, self.path)
        return [int(name) + 1 for name in names]

    def find_label(self, name: str) -> int:
        return 0

    def batches(self) -> Iterator[ArrayBatch]:
        names = ["label", *map(str, range(self._width))]
        places = [ArrayPlace("labels", 0), *(ArrayPlace("values", i) for i in range(self._width))]
        step = max(1, BATCH_CELLS // len(names))
        held = (self._held.popleft() for _ in range(len(self._held)))
        for block in chain(held, self._blocks()):
            for start in range(0, len(block.lines), step):
                part = slice(start, start + step)
                values = self._dense(block, block.starts[start : start + step + 1])
                arrays = {"labels": block.labels[part, None], "values": values}
                yield ArrayBatch(self.path, names, places, arrays, block.lines[part])

    def _dense(self, block: _Block, starts: NDArray[np.intp]) -> NDArray[np.float64]:
        pairs = slice(starts[0], starts[-1])
        rows = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        values = np.zeros((len(starts) - 1, self._width + 1))
        values[rows, np.minimum(block.indices[pairs], self._width)] = block.values[pairs]
        return values[:, :-1]  # The spare column took the indices that are not wanted.

    def _blocks(self) -> Iterator[_Block]:
        stream = self._stream
        while (first := stream.line + 1) and (text := stream.read(_BATCH_CHARACTERS)):
            lines, labels, pairs = [], [], []
            for number, line in enumerate(text.split("\n"), first):
                if (content := line.partition("#")[0].strip()) and (start := _START.match(content)):
                    lines.append(number)
                    labels.append(start[1] or "")
                    pairs.append(content[start.end() :])
            if lines:
                yield self._parse(np.array(lines), np.array(labels), pairs)

    def _parse(
        self, lines: NDArray[np.int64], labels: NDArray[np.str_], pairs: list[str]
    ) -> _Block:
        rows = np.flatnonzero(list(map(bool, pairs)))
        words = pc.ascii_split_whitespace(strings(list(filter(None, pairs))))
        rows = np.repeat(rows, np.from_dlpack(words.value_lengths()).astype(np.intp))
        halves = pc.split_pattern(words.flatten(), ":")
        try:
            if (np.from_dlpack(halves.value_lengths()) != 2).any():
                raise ValueError
            indices, values = np.from_dlpack(halves.flatten().cast(pa.float64())).reshape(-1, 2).T
            if not ((indices >= 0) & (indices == np.floor(indices))).all():
                raise ValueError
        except ValueError:  # Arrow's error is one too.
            first = pc.index(pc.match_substring_regex(words.flatten(), _PAIR), False).as_py()
            raise InputError(
                f"{self.path}, line {lines[rows[first]]}: expected a label and index:value pairs"
            ) from None
        unsorted = rows[1:][(np.diff(indices) <= 0) & (np.diff(rows) == 0)]
        if len(unsorted):
            raise InputError(
                f"{self.path}, line {lines[unsorted[0]]}: indices must ascend, without repeats"
            )
        indices = np.minimum(indices, np.iinfo(np.int32).max).astype(np.int32)
        self._lowest = int(indices.min(initial=self._lowest))
        self._highest = int(indices.max(initial=self._highest))
        kept = np.flatnonzero(values)
        starts = np.searchsorted(rows[kept], np.arange(len(lines) + 1))
        return _Block(lines, labels, starts, indices[kept], values[kept])
