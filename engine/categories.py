"""Turning categories into numeric codes, for both table files and data frames."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from ..common.tables.columns import name_key
from ..common.tables.source import Text

MOST_LEVELS = 255
OTHER = -1  # The code of a level that is rare or new: it is neither missing nor any known level.


def level_name(spelling: str) -> str:
    """Return a level as it is written, but without outer spaces and in one Unicode form."""
    return unicodedata.normalize("NFC", spelling.strip())


def class_name(spelling: str) -> str:
    """Return the usual spelling of a class, such as 1 for +1.0."""
    name = level_name(spelling)
    if re.fullmatch(r"[-+]?\d\.\d+e[-+]\d\d", name):  # As NumPy's savetxt writes every number.
        name = str(float(name))
    whole = re.fullmatch(r"\+?(-?\d+)(?:[.,]0*)?", name)
    return whole[1] if whole else name


def likeness(spelling: str) -> str:
    """Return a key that is equal for similar spellings, such as Red and red, or 2.5 and 2.50."""
    name = name_key(class_name(spelling)).strip('"').rstrip(".")
    number = re.fullmatch(r"(-?\d+)[.,](\d*?)0*", name)
    return f"{number[1]}.{number[2]}" if number else name


def in_order(levels: Iterable[str]) -> list[str]:
    """Sort levels by value if they are all numbers, else as text."""
    as_text = sorted(levels)
    try:
        return sorted(as_text, key=float)
    except ValueError:
        return as_text


class Vocabulary:
    """Gives a column's levels provisional codes, in the order in which they turn up."""

    def __init__(self, name: Callable[[str], str] = level_name) -> None:
        self.codes: dict[str, int] = {}
        self._name = name

    def add(self, text: Text) -> NDArray[np.float64]:
        """Return the rows' provisional codes."""
        names = map(self._name, text.spellings)
        return text.coded([self.codes.setdefault(name, len(self.codes)) for name in names])

    def settle(
        self, provisional: NDArray[np.floating], least: int = 2, most: int = MOST_LEVELS
    ) -> tuple[list[str], NDArray[np.float64]]:
        """Return the `most` common levels of at least `least` rows, and the rows' final codes."""
        indices = Text.coded_as(provisional, []).indices
        counts = np.bincount(indices + 1, minlength=len(self.codes) + 1)[1:]
        ranked = sorted(zip((-counts).tolist(), self.codes, strict=True))
        levels = in_order(name for count, name in ranked[:most] if -count >= least)
        codes = {name: code for code, name in enumerate(levels)}
        return levels, Text(indices, []).coded(codes.get(name, OTHER) for name in self.codes)


def encode_levels(text: Text, levels: Sequence[str]) -> NDArray[np.float64]:
    """Return each row's index into `levels`, `OTHER`, or NaN.

    An unknown spelling counts as a known level if it is similar to exactly one of them.
    """
    codes = {name: code for code, name in enumerate(levels)}
    alike: dict[str, int] = {}
    for code, key in enumerate(map(likeness, levels)):
        alike[key] = OTHER if key in alike else code
    names = map(level_name, text.spellings)
    return text.coded(
        codes[name] if name in codes else alike.get(likeness(name), OTHER) for name in names
    )
