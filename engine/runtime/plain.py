"""Converts typed values to and from nested dicts and lists of text, numbers and arrays.

The reader supplies the type. A file never names a class, so reading one cannot run code.
"""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, TypeVar, cast

import cattrs
import numpy as np

T = TypeVar("T")
_SPARSE = "csr_array"


def to_plain(value: Any) -> Any:
    """Return `value` as nested dicts and lists whose leaves are scalars and arrays."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float | np.ndarray):
        return value
    if (parts := named_parts(value)) is not None:
        return {name: to_plain(part) for name, part in parts.items()}
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    raise TypeError(f"cannot store a {type(value).__name__}")


def from_plain(tree: Any, kind: type[T]) -> T:
    """Rebuild the value of type `kind` that `to_plain` turned into `tree`."""
    return _converter().structure(tree, kind)


def revive_sparse(node: dict[str, Any]) -> Any:
    """Return the sparse matrix that `node` stands for, or else `node`."""
    if node.keys() != {_SPARSE, "data", "indices", "indptr"}:
        return node
    from scipy.sparse import csr_array

    return csr_array((node["data"], node["indices"], node["indptr"]), shape=tuple(node[_SPARSE]))


def named_parts(value: Any) -> Mapping[str, Any] | None:
    """Return the fields of a mapping, a record of any usual kind, or a sparse matrix."""
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "_asdict"):
        return cast(dict[str, Any], value._asdict())
    if hasattr(value, "model_dump"):
        return dict(value)
    if hasattr(value, "tocsr"):
        rows = value.tocsr()
        parts = {name: getattr(rows, name) for name in ("data", "indices", "indptr")}
        return {_SPARSE: rows.shape, **parts}
    return None


@functools.cache
def _converter() -> cattrs.Converter:
    from cattrs.cols import is_namedtuple, namedtuple_dict_structure_factory

    def as_stored(value: Any, _: Any) -> Any:
        return value

    converter = cattrs.Converter(
        detailed_validation=False, structure_fallback_factory=lambda _: as_stored
    )
    converter.register_structure_hook_factory(is_namedtuple, namedtuple_dict_structure_factory)
    converter.register_structure_hook_func(
        lambda kind: hasattr(kind, "model_validate"), lambda tree, kind: kind.model_validate(tree)
    )
    return converter
