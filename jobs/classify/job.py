"""The classify job, as the application sees it."""

from ..circuits.scorecard import scorecard_files
from ..contract import Job
from .page import page
from .predict import predict
from .results import ClassifyResults
from .settings import ClassifySettings
from .study import check, run
from .tables import tables

JOB: Job[ClassifySettings, ClassifyResults] = Job(
    results=ClassifyResults,
    inputs=lambda settings: [
        *filter(None, (settings.data.train, settings.data.test)),
        *settings.pooled_files(),
    ],
    check=lambda settings, _: check(settings),
    extendable=ClassifySettings.extendable,
    run=run,
    tables=tables,
    page=page,
    predict=predict,
    predict_options={"treatment", "id_column", "explain"},
    files=lambda results: scorecard_files(results.trained[0]),
)
