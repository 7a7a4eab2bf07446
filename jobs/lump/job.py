"""The lump job, as the application sees it. Reports and predictions do not load numba."""

from importlib import import_module

from ...engine.runtime import Runner
from ..contract import Job
from .exports import files
from .page import page
from .predict import predict
from .results import LumpResults
from .settings import LumpSettings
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


JOB = Job(
    results=LumpResults,
    inputs=lambda settings: [*settings.data.files, *settings.lumpings.values()],
    check=lambda settings, _: _check(settings),
    extendable=lambda _: {"bootstraps"},
    changeable={"pathways"},
    run=_run,
    tables=tables,
    page=page,
    predict=predict,
    predict_options={"method", "overrides"},
    files=files,
)
