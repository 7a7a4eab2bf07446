"""Skerry's commands as functions. Without a `pool` they work in the calling process."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..common.errors import InputError
from ..engine.runtime import Runner, read_record
from ..engine.runtime.folder import RunFolder
from ..engine.runtime.process import like_a_rank
from ..engine.runtime.runner import InProcess, Pool
from .contract import Request
from .runs.manifest import Manifest
from .runs.outputs import outputs_of, replace_results, write_outputs
from .runs.plan import JobSource, Plan, read_job
from .runs.stored import job_of, model_file, results_file

__all__ = ["check_job", "load_results", "predict", "rebuild_report", "resume", "run_job"]


def run_job(
    job: JobSource,
    out: str | Path,
    overrides: Mapping[str, Any] | None = None,
    *,
    report: bool = True,
    force: bool = False,
    pool: Pool | None = None,
) -> Any:
    """Run a job into a new folder, as ``skerry run`` does.

    Parameters
    ----------
    job : str, Path or dict
        A job file, or its keys. A dict's paths are relative to the working directory.
    out : str or Path
        The run folder, which must be new or empty.
    overrides : dict, optional
        Values for dotted keys, such as ``{"evolution.islands": 4}``.
    report : bool
        If false, write the tables, but no figures or report.
    force : bool
        Use a folder that is not empty, and discard any run in it.
    pool : Pool, optional
        The ranks, which `on_all_ranks` fills in. By default the calling process does all the work.

    Returns
    -------
    dataclass
        The job's results, as `load_results` gives them.

    Raises
    ------
    InputError
        If the job, an input or the folder is invalid. The message says what to do.
    """
    plan = Plan.of(read_job(job, overrides), RunFolder(Path(out)), pool)
    plan.folder.check_usable(force=force)
    with plan.folder.claimed():
        plan.check_overwrites_nothing(force=force)
        if force:
            plan.make_room()
        return _carry_out(plan, pool, report=report, force=force)


def check_job(
    job: JobSource,
    out: str | Path,
    overrides: Mapping[str, Any] | None = None,
    *,
    force: bool = False,
    pool: Pool | None = None,
) -> None:
    """Check a job, its inputs and its folder, and write nothing, as ``--dry-run`` does.

    Parameters
    ----------
    job, out, overrides, force, pool
        As for `run_job`.

    Raises
    ------
    InputError
        If `run_job` would refuse them.
    """
    plan = Plan.of(read_job(job, overrides), RunFolder(Path(out)), pool)
    plan.check_overwrites_nothing(force=force)
    with like_a_rank(pool):
        plan.check_inputs(pool)


def resume(
    run: str | Path,
    overrides: Mapping[str, Any] | None = None,
    *,
    report: bool = True,
    force: bool = False,
    pool: Pool | None = None,
) -> Any:
    """Finish or extend a run, as ``skerry resume`` does.

    Parameters
    ----------
    run : str or Path
        The run folder.
    overrides : dict, optional
        Larger values for the keys that extend a run, or new places for inputs that have moved.
    report, pool
        As for `run_job`.
    force : bool
        Replace tables and figures that were edited since Skerry wrote them.

    Returns
    -------
    dataclass
        The job's results.
    """
    folder, overrides = RunFolder(Path(run)), overrides or {}
    folder.read_manifest()  # Fail before leaving a lock file in a folder with no run.
    with folder.claimed():
        stored = Manifest(**folder.read_manifest()).migrated(folder, overrides)
        plan = Plan.of(stored.job(folder, overrides), folder, pool)
        if folder.holds_populations or not folder.was_refused:
            plan.check_carries_on(stored)
        return _carry_out(plan, pool, report=report, force=force)


def _carry_out(plan: Plan, pool: Pool | None, *, report: bool, force: bool) -> Any:
    folder, check_inputs = plan.folder, plan.inputs.check_unchanged
    outputs = outputs_of(folder, force=force, inputs=plan.inputs.paths)
    runner = Runner(
        folder.checkpoints, pool or InProcess(), plan.manifest.inputs_digest, check_inputs
    )
    folder.write_manifest(asdict(plan.manifest))
    with folder.running(runner.ranks), like_a_rank(pool):
        plan.note_spare_ranks(runner.ranks)
        results = plan.job.run(plan.settings, runner)
        check_inputs()
        replace_results(folder, results, plan.name, outputs)
        del results
        return write_outputs(folder, outputs, runner, "svg" if report else None)


def rebuild_report(
    run: str | Path, figures: str = "svg", *, force: bool = False, pool: Pool | None = None
) -> None:
    """Write the tables, figures and page again from ``results.h5``, as ``skerry report`` does.

    Parameters
    ----------
    run : str or Path
        The folder of a finished run.
    figures : {"svg", "pdf", "png"}
        A file type to save the figures as, beside SVG.
    force, pool
        As for `resume`.
    """
    folder = RunFolder(Path(run))
    results_file(run)
    with folder.claimed(), like_a_rank(pool):
        runner = Runner(folder.checkpoints, pool or InProcess())
        write_outputs(folder, outputs_of(folder, force=force), runner, figures)


def load_results(run: str | Path) -> Any:
    """Read the results of a finished run. This runs no code that came with the run.

    Parameters
    ----------
    run : str or Path
        The run folder, or its ``results.h5``.

    Returns
    -------
    dataclass
        Nested dataclasses of arrays, whose fields depend on the kind of job.
    """
    path = results_file(run)
    return read_record(path, job_of(path).results, verify=False)


def predict(
    model: str | Path,
    inputs: Sequence[str | Path],
    out: str | Path,
    *,
    pool: Pool | None = None,
    **options: Any,
) -> None:
    """Apply a finished run or a shipped model to new input, as ``skerry predict`` does.

    Parameters
    ----------
    model : str or Path
        A run folder, or the name of a shipped model.
    inputs : sequence of str or Path
        Files of the kind that the model was made from: proteins, tables or trajectories.
    out : str or Path
        The file or folder to write.
    pool : Pool, optional
        As for `run_job`.
    **options
        The command's options, such as ``method="bace"`` or ``force=True``. `Request` lists them.
    """
    request = Request(
        model_file(model), [Path(p).absolute() for p in inputs], Path(out).absolute(), **options
    )
    for path in request.inputs:
        if not path.exists():
            raise InputError(f"{path} does not exist")
    if request.out.is_file():
        request.outputs.check([request.out])
    job = job_of(request.model)
    request.check_options(job.predict_options)
    with like_a_rank(pool):
        for line in job.predict(request, Runner(request.out, pool or InProcess())):
            logging.getLogger("skerry").info("%s", line)
