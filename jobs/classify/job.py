"""The classify job, as the application sees it."""

from ..circuits.scorecard import scorecard_files
from ..contract import Job, Parallelism
from .page import page
from .predict import predict
from .results import ClassifyResults
from .settings import ClassifySettings
from .study import check, run
from .tables import tables


def _parallelism(settings: ClassifySettings) -> Parallelism:
    islands, folds = settings.parallel_islands(), settings.folds or 0
    return Parallelism(folds, "fold") if folds > islands else Parallelism(islands, "island")


JOB: Job[ClassifySettings, ClassifyResults] = Job(
    results=ClassifyResults,
    inputs=lambda settings: [
        *filter(None, (settings.data.train, settings.data.test)),
        *settings.pooled_files(),
    ],
    check=lambda settings, _: check(settings),
    extendable=ClassifySettings.extendable,
    parallelism=_parallelism,
    run=run,
    tables=tables,
    page=page,
    predict=predict,
    predict_options={"treatment", "id_column", "explain"},
    files=lambda results: scorecard_files(results.trained[0], results.conventions.logarithms),
)
