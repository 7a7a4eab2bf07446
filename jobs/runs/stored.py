"""Finding what is stored: a finished run's results, or a shipped model."""

from pathlib import Path
from typing import Any

from ...common.errors import InputError
from ...engine.runtime.folder import RunFolder
from ...engine.runtime.records import verified_label
from ..contract import JOB_NAMES, Job, load_job


def shipped_models() -> dict[str, Path]:
    """Return the models that come with Skerry, by name."""
    return {path.stem: path for path in sorted(Path(__file__).parents[1].glob("*/models/*.h5"))}


def model_file(model: str | Path) -> Path:
    """Return the file behind a run folder, or behind the name of a shipped model."""
    shipped = shipped_models()
    if str(model) in shipped:
        if RunFolder(Path(model)).holds_a_run:
            raise InputError(
                f"'{model}' is both a run here and a shipped model: write ./{model} for the run, "
                f"or {shipped[str(model)]} for the model"
            )
        return shipped[str(model)]
    if not Path(model).exists():
        raise InputError(f"{model} is neither a run nor a shipped model ({', '.join(shipped)})")
    return results_file(model)


def results_file(run: str | Path) -> Path:
    if Path(run).is_file():
        return Path(run).absolute()
    folder = RunFolder(Path(run))
    if not folder.results.exists():
        folder.read_manifest()
        raise InputError(f"{folder.path} has not finished: continue it with 'skerry resume'")
    return folder.results


def job_of(results: Path) -> Job[Any, Any]:
    name = verified_label(results)
    if name not in JOB_NAMES:
        raise InputError(f"{results} holds no run's results")
    return load_job(name)
