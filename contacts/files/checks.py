"""The words with which a user overrules a check that judges a protein file's content."""

from collections.abc import Collection
from typing import Literal, get_args

from ...common.errors import InputError

Exemption = Literal[
    "nucleotide-letters",
    "first-row",
    "named-row",
    "unrelated-rows",
    "nanometres",
    "odd-geometry",
    "one-chain",
    "low-identity",
    "repeated-files",
]
EXEMPTIONS: tuple[Exemption, ...] = get_args(Exemption)
Accept = Collection[str]


def checked(accept: Accept) -> frozenset[str]:
    """Return the words of `accept`, or refuse one that is unknown."""
    words = frozenset([accept] if isinstance(accept, str) else accept)
    if unknown := sorted(words.difference(EXEMPTIONS)):
        raise InputError(f"cannot accept {unknown[0]!r}: choose from {', '.join(EXEMPTIONS)}")
    if {"first-row", "named-row"} <= words:
        raise InputError("accept either first-row or named-row, since there is only one query")
    return words


def advice(word: Exemption) -> str:
    """Say how to give `word`, as the end of a sentence."""
    return f"add --accept {word} (data.accept in a job file, accept= in Python)"
