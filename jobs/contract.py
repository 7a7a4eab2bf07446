"""The interface between a kind of job and the rest of the application. It is quick to import."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Generic, TypeAlias, TypeVar, cast

from ..common.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from numpy.typing import NDArray

    from ..common.outputs import Outputs
    from ..engine.runtime import Runner

S = TypeVar("S")
R = TypeVar("R")

#: Each of these packages has ``settings.py``, with ``SETTINGS`` (its `Settings` model) and
#: ``EXAMPLE`` (the keys that ``skerry init`` leaves uncommented), and ``job.py``, with ``JOB``.
JOB_NAMES = ("contacts", "classify", "lump", "evolve")

_PREDICT_FLAGS = {
    "read_as": "--as",
    "structures": "--structure",
    "matrices": "--matrix",
    "accept": "--accept",
    "no_pictures": "--no-pictures",
    "treatment": "--treatment",
    "method": "--method",
    "id_column": "--id",
    "explain": "--explain",
    "overrides": "--set",
}

#: Columns by name, of equal length. None and NaN are written as empty cells.
Table: TypeAlias = "Mapping[str, Sequence[Any] | NDArray[Any]]"


@dataclass(frozen=True)
class Plot:
    """A figure: ``figures/<name>.svg``, and its place on the page.

    `draw` is sent to another rank, so it is a partial of a module-level function, with small
    arguments. It gets an empty figure of `size` inches, under the style in ``report/style.py``:
    colour-blind-safe colours, and no mathtext, so that users' names stay text.
    """

    name: str
    caption: str
    draw: Callable[[Figure], None]
    size: tuple[float, float] = (6.4, 4.0)


@dataclass(frozen=True)
class Listing:
    """Text shown as it is, in a fixed-width font."""

    text: str


@dataclass(frozen=True)
class Section:
    """Paragraphs (plain text), listings, tables and figures, in order. Long tables are cut."""

    title: str
    blocks: Sequence[str | Listing | Table | Plot]


@dataclass(frozen=True)
class Page:
    """The report. `headline` gives the answer in a few sentences; the terminal shows it too."""

    title: str
    headline: Sequence[str]
    sections: Sequence[Section]


@dataclass(frozen=True)
class Request:
    """The arguments of ``skerry predict``.

    `model` is a run's ``results.h5``, or a shipped ``jobs/<job>/models/<name>.h5``.
    """

    model: Path
    inputs: Sequence[Path]
    out: Path
    read_as: str | None = None  # alignment or sequences
    structures: Path | None = None  # a file, or a folder of ID.pdb and the like
    matrices: Mapping[str, Path] = field(default_factory=dict)
    accept: Collection[str] = ()  # checks of protein files to overrule
    no_pictures: bool = False
    treatment: str | None = None
    method: str | None = None  # the lumping to apply
    id_column: str | None = None  # a table's column to copy to the predictions
    explain: bool = False  # add the parts of each row's log-odds
    overrides: Mapping[str, Any] = field(default_factory=dict)  # how to read the inputs
    force: bool = False  # replace files that are not Skerry's own predictions

    @property
    def outputs(self) -> Outputs:
        """What every file of predictions is written through."""
        from ..common.outputs import Outputs

        return Outputs("predictions", self.force, inputs=[*self.inputs, self.model])

    def check_options(self, known: Collection[str]) -> None:
        """Refuse an option that the model's job would ignore."""
        for name, flag in _PREDICT_FLAGS.items():
            if getattr(self, name) and name not in known:
                raise InputError(f"{flag} does not apply to this kind of run")


@dataclass(frozen=True)
class Parallelism:
    """How many ranks a job's main work can use: one for each `unit`, such as an island."""

    ranks: int
    unit: str


@dataclass(frozen=True)
class Job(Generic[S, R]):
    """A kind of job, with settings `S` and results `R`.

    Attributes
    ----------
    inputs
        Every file that the run reads, in a fixed order. A resume refuses if one has changed.
    check
        Reads the inputs without running, for ``--dry-run``. Returns lines about them. It may
        use the ranks through `Runner.each`, which writes nothing.
    extendable
        The keys that a resume may raise, by their last part, such as ``{"bootstraps"}``.
    parallelism
        How many ranks the job can use, so that a run with more can say so.
    run
        Hands out the stages, on the root rank. Its results become ``results.h5``.
    tables
        ``tables/<name>.csv``.
    predict
        Applies a model to new input. Returns lines for the terminal.
    predict_options
        The optional fields of `Request` that `predict` reads.
    files
        Further outputs: by name within the run folder, a function that writes to a binary file.
    changeable
        The keys that a resume may set freely, because no stored task depends on them.
    """

    results: type[R]
    inputs: Callable[[S], Sequence[Path]]
    check: Callable[[S, Runner], Sequence[str]]
    extendable: Callable[[S], Collection[str]]
    parallelism: Callable[[S], Parallelism]
    run: Callable[[S, Runner], R]
    tables: Callable[[R], Mapping[str, Table]]
    page: Callable[[R], Page]
    predict: Callable[[Request, Runner], Sequence[str]]
    predict_options: Collection[str]
    files: Callable[[R], Mapping[str, Callable[[BinaryIO], None]]] | None = None
    changeable: Collection[str] = ()


def load_job(name: str) -> Job[Any, Any]:
    """Import the job `name`, one of `JOB_NAMES`."""
    return cast("Job[Any, Any]", import_module(f".{name}.job", __package__).JOB)
