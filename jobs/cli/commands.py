"""One function for each command. Each imports what it needs, so that light commands stay quick."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from ...common.errors import InputError

if TYPE_CHECKING:
    from ...engine.runtime.runner import Pool


def demo(arguments: Namespace, pool: Pool) -> None:
    from ..demo import run_demo

    run_demo(arguments.out, pool, force=arguments.force)


def init(arguments: Namespace) -> None:
    from .template import commented_job_file

    print(commented_job_file(arguments.kind, arguments.preset), end="")


def run(arguments: Namespace, pool: Pool) -> None:
    from .. import api
    from ..runs.jobfile import parse_overrides

    overrides = parse_overrides(arguments.set)
    if arguments.dry_run:
        api.check_job(arguments.job, arguments.out, overrides, force=arguments.force, pool=pool)
    else:
        report = not arguments.no_report
        api.run_job(
            arguments.job, arguments.out, overrides, report=report, force=arguments.force, pool=pool
        )


def resume(arguments: Namespace, pool: Pool) -> None:
    from .. import api
    from ..runs.jobfile import parse_overrides

    overrides = parse_overrides(arguments.set)
    api.resume(
        arguments.run, overrides, report=not arguments.no_report, force=arguments.force, pool=pool
    )


def status(arguments: Namespace) -> None:
    from .status import describe

    print(describe(arguments.run))


def report(arguments: Namespace, pool: Pool) -> None:
    from .. import api

    api.rebuild_report(arguments.run, arguments.figures, force=arguments.force, pool=pool)


def predict(arguments: Namespace, pool: Pool) -> None:
    from .. import api
    from ..runs.jobfile import parse_overrides

    matrices = {}
    for assignment in arguments.matrix:
        name, _, path = assignment.partition("=")
        if not path:
            raise InputError(f"--matrix {assignment}: write it as NAME=PATH")
        matrices[name] = Path(path).expanduser().absolute()
    api.predict(
        arguments.model,
        arguments.inputs,
        arguments.out,
        pool=pool,
        force=arguments.force,
        read_as=arguments.read_as,
        structures=arguments.structure,
        matrices=matrices,
        accept=arguments.accept,
        no_pictures=arguments.no_pictures,
        treatment=arguments.treatment,
        method=arguments.method,
        id_column=arguments.id,
        explain=arguments.explain,
        overrides=parse_overrides(arguments.set),
    )


def slurm(arguments: Namespace) -> None:
    from dataclasses import fields

    from ..runs.jobfile import parse_overrides
    from .slurm import Allocation, submit, write_script

    allocation = Allocation(**{f.name: getattr(arguments, f.name) for f in fields(Allocation)})
    script = write_script(
        arguments.job,
        arguments.out,
        allocation,
        parse_overrides(arguments.set),
        force=arguments.force,
    )
    print(f"Wrote {script}")
    print(submit(script) if arguments.submit else "Send it with sbatch, or add --submit.")


def timescales(arguments: Namespace, pool: Pool) -> None:
    from ..lump.scan import scan_timescales
    from ..runs.jobfile import parse_overrides

    scan_timescales(
        arguments.job, arguments.out, parse_overrides(arguments.set), pool, force=arguments.force
    )


def fetch(arguments: Namespace) -> None:
    from ...contacts.files import esm_weights

    print("The model is in", esm_weights.fetch(arguments.model or esm_weights.DEFAULT_MODEL))
