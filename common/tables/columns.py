"""Finding a table's columns by name."""

import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..errors import InputError


def name_key(name: str) -> str:
    """Return what two spellings of a name share: no case, outer spaces or Unicode variants."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def find_columns(
    header: Sequence[str], names: Iterable[str], path: Path, *, every: bool = False
) -> list[int]:
    """Return where `header` has each of `names`. Letter case matters only to settle a tie.

    A name that several columns share is refused, unless `every` asks for them all.
    """
    places: dict[str, list[int]] = {}
    for index, name in enumerate(header):
        places.setdefault(name_key(name), []).append(index)
    indices = []
    for name in names:
        alike = places.get(name_key(name), [])
        found = [index for index in alike if header[index] == name] or alike
        if len(found) > 1 and not every:
            raise InputError(f"{path} has {len(found)} columns named {name!r}")
        if not found:
            shown = ", ".join(header[:12]) + (", ..." if len(header) > 12 else "")
            raise InputError(f"{path} has no column named {name!r}; its columns are {shown}")
        indices += found
    return indices
