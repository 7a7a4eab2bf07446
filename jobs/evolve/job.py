"""The evolve job, as the application sees it."""

from importlib import import_module
from types import ModuleType
from typing import NoReturn

from ...common.errors import InputError
from ..contract import Job, Parallelism
from .page import page
from .results import EvolveResults
from .settings import EvolveSettings
from .tables import files, tables


def _study() -> ModuleType:
    """Import lazily, so that reading results and writing the report do not load numba."""
    return import_module(".study", __package__)


def _predict(*_: object) -> NoReturn:
    raise InputError(
        "an evolve run makes no predictions: its champions are in its folder champions/, "
        "and skerry.jobs.api.load_results opens them in Python"
    )


def _parallelism(settings: EvolveSettings) -> Parallelism:
    sets = len(settings.treatments()) * settings.replicates
    return Parallelism(sets * settings.evolution.islands, "island")


JOB: Job[EvolveSettings, EvolveResults] = Job(
    results=EvolveResults,
    inputs=lambda settings: [settings.file, *(settings.inputs or [])],
    check=lambda settings, _: _study().check(settings),
    extendable=EvolveSettings.extendable,
    parallelism=_parallelism,
    run=lambda settings, runner: _study().run(settings, runner),
    tables=tables,
    page=page,
    predict=_predict,
    predict_options=(),
    files=files,
)
