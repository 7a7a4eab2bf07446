"""The lump job, as the application sees it. Reports and predictions do not load numba."""

from importlib import import_module

from ...engine.runtime import Runner
from ..contract import Job, Parallelism
from .exports import files
from .page import page
from .predict import predict
from .results import LumpResults
from .settings import MOST_HNEG_TASKS, LumpSettings
from .tables import tables


def _run(settings: LumpSettings, runner: Runner) -> LumpResults:
    runner.warm_up(_warm_up)
    from .study import run

    return run(settings, runner)


def _warm_up() -> None:
    """Import the tasks and start numba while the root reads the data."""
    from .hneg_grid import warm_up

    import_module(".study", __package__)
    warm_up()


def _check(settings: LumpSettings) -> list[str]:
    from .checking import check

    return check(settings)


def _parallelism(settings: LumpSettings) -> Parallelism:
    stages = [
        Parallelism(settings.bootstraps + 1, "bootstrap replicate and one for the full data"),
        Parallelism(len(settings.data.coordinates or ()), "MD file"),
        Parallelism(MOST_HNEG_TASKS * ("hneg" in settings.methods), "group of HNEG's levels"),
    ]
    return max(stages, key=lambda stage: stage.ranks)


JOB = Job(
    results=LumpResults,
    inputs=lambda settings: [*settings.data.files, *settings.lumpings.values()],
    check=lambda settings, _: _check(settings),
    extendable=lambda _: {"bootstraps"},
    changeable={"pathways"},
    parallelism=_parallelism,
    run=_run,
    tables=tables,
    page=page,
    predict=predict,
    predict_options={"method", "overrides"},
    files=files,
)
