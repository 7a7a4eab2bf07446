"""File names: made from users' text, and put in order."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path


def file_name(text: str) -> str:
    """Turn `text` into a safe file name. Different texts give different names, ignoring case."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,99}", text):
        return text
    readable = re.sub(r"[^A-Za-z0-9_]+", "_", text)[:80]
    return f"{readable}.{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:8]}"


def natural_order(name: str) -> list[int | str]:
    """Return a sort key that puts run2 before run10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name))]


def short_names(paths: Sequence[Path]) -> list[str]:
    """Name files by as many last parts of their paths as it takes to tell them apart."""
    for depth in range(1, max((len(path.parts) for path in paths), default=1) + 1):
        names = ["/".join(path.parts[-depth:]) for path in paths]
        if len(set(names)) == len(set(paths)):
            break
    return names
