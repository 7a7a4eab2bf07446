"""Inspecting compiled Python functions."""

from types import CodeType


def names_used(code: CodeType) -> list[str]:
    """Return the global and attribute names that `code` and its inner functions use, in order."""
    inner = (part for part in code.co_consts if isinstance(part, CodeType))
    return [*code.co_names, *(name for part in inner for name in names_used(part))]
