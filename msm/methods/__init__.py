"""The lumping methods behind one interface. A new one is a file here and a line in `METHODS`."""

from importlib import import_module
from numbers import Integral
from typing import TYPE_CHECKING, Any, Protocol

from ...common.errors import InputError

if TYPE_CHECKING:
    from ..estimation.model import MarkovModel
    from ..lumping import Lumping

# Named, not imported, so that a job file is checked without loading numba.
METHODS = {
    "bace": "bace.Bace",
    "hneg": "hneg.Hneg",
    "pcca": "pcca.Pcca",
    "pcca+": "pcca_plus.PccaPlus",
    "mpp": "mpp.Mpp",
    "refined": "refined.Refined",
    "evolved": "evolved.Evolved",
}

MAX_MACROSTATES = 1000


class Method(Protocol):
    """A frozen dataclass of settings that can lump a model."""

    def partition(self, model: "MarkovModel", macrostates: int) -> "Lumping":
        """Lump a model. Call `lump` instead, which checks the size and remembers the result.

        Parameters
        ----------
        model : MarkovModel
            The microstate model.
        macrostates : int
            How many to make, at most as many as there are microstates.

        Returns
        -------
        Lumping
            It has exactly so many macrostates, and none is empty.
        """


def method_named(name: str, **settings: Any) -> Method:
    """Return one of `METHODS` with these settings."""
    if name.lower() not in METHODS:
        raise InputError(f"there is no method {name!r}: choose from {', '.join(METHODS)}")
    module, kind = METHODS[name.lower()].split(".")
    method: Method = getattr(import_module(f".{module}", __name__), kind)(**settings)
    return method


def lump(model: "MarkovModel", method: str | Method, macrostates: int) -> "Lumping":
    """Lump `model` into exactly `macrostates` non-empty macrostates, the most populated first.

    Parameters
    ----------
    model : MarkovModel
        The microstate model, from `estimate`.
    method : str or Method
        A name in `METHODS`, or an object with settings such as ``PccaPlus("crispness")``.
    macrostates : int
        How many to make: at most 1,000, and at most the number of connected microstates.

    Returns
    -------
    Lumping
        It is the same whatever the microstates' labels and order.
    """
    check_macrostates(model, macrostates)
    method = method_named(method) if isinstance(method, str) else method
    if (key := f"{method!r} {macrostates}") not in model.memo.lumpings:
        model.memo.lumpings[key] = method.partition(model, int(macrostates))
        model.on_progress()
    return model.memo.lumpings[key]


def check_macrostates(model: "MarkovModel", macrostates: int) -> None:
    """Refuse a number of macrostates that `model` cannot have."""
    chain = model.chain
    if not isinstance(macrostates, Integral) or macrostates < 1:
        raise InputError(f"macrostates must be a whole number, at least 1, not {macrostates!r}")
    if macrostates > (connected := len(chain.populations)):
        raise InputError(
            f"cannot make {macrostates:,} macrostates from {connected:,} connected microstates"
            + (f" ({chain.trimmed_states:,} more were trimmed)" if chain.trimmed_states else "")
        )
    if macrostates > MAX_MACROSTATES:
        raise InputError(f"{macrostates:,} macrostates are over the limit of {MAX_MACROSTATES:,}")
