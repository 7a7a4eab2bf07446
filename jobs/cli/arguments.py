"""The commands and their options."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from ...common.errors import InputError
from ...contacts.files.checks import EXEMPTIONS
from ..contract import JOB_NAMES


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see '{self.prog} --help')")


def _positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def positive_number(text: str) -> float:
        if not 0 < kind(text) < 1e9:
            raise ValueError
        return kind(text)

    return positive_number


def _path(text: str) -> Path:
    return Path(text).expanduser().absolute()


def parser() -> argparse.ArgumentParser:
    """Return the parser. Commands that have `ranks` run on all ranks."""
    top = _Parser(
        prog="skerry",
        description="A distributed evolutionary engine. Its jobs predict protein contacts "
        "(contacts), classify tables (classify), lump Markov state models (lump), and evolve "
        "your own genomes or agents (evolve). Start with 'skerry demo' or 'skerry init'.",
        epilog="Exit codes: 0 done, 2 bad input, 75 stopped with a checkpoint, 1 anything else.",
    )
    top.add_argument("--version", action="store_true", help="print the version")
    commands = top.add_subparsers(dest="command", metavar="COMMAND")

    def command(
        name: str, summary: str, *shared: Callable[[argparse.ArgumentParser], object]
    ) -> Callable[..., object]:
        one = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        for add in shared:
            add(one)
        return one.add_argument

    command(
        "demo",
        "run example jobs on the data that comes with Skerry",
        _out,
        _ranks,
        _force,
    )

    add = command("init", "print a commented job file")
    add("kind", choices=JOB_NAMES, help="the kind of job")
    add("--preset", choices=["paper"], help="use the method of Chapman et al. 2017")

    add = command("run", "run a job file", _job, _out, _ranks, _settings, _run_options)
    add("--dry-run", action="store_true", help="only check the job file and its inputs")

    command(
        "resume", "continue a run, or extend it with --set", _run, _ranks, _settings, _run_options
    )
    command("status", "show a run's progress", _run)

    add = command("report", "rebuild a finished run's tables and report", _run, _ranks, _force)
    add("--figures", choices=["svg", "pdf", "png"], default="svg", help="a format besides SVG")

    add = command("predict", "apply a finished run or a shipped model to new input", _ranks, _force)
    shipped = "contacts, contacts-esm or contacts-esm-650m"
    add("model", metavar="RUN", help=f"a run folder, or a shipped model: {shipped}")
    add("inputs", metavar="INPUT", type=_path, nargs="+", help="proteins, a table or trajectories")
    add("--out", metavar="PATH", type=_path, required=True, help="the file or folder to write")
    add("--as", dest="read_as", choices=["alignment", "sequences"], help="what a FASTA file holds")
    add(
        "--structure", type=_path, metavar="PATH", help="a structure, or a folder, to score against"
    )
    add(
        "--matrix", action="append", default=[], metavar="NAME=PATH", help="your own L x L matrices"
    )
    add("--accept", action="append", default=[], choices=EXEMPTIONS, metavar="WORD",
        help="skip a check of protein files; its error message gives the WORD")  # fmt: skip
    add("--no-pictures", action="store_true", help="write no contact maps, only RR files")
    add("--treatment", metavar="NAME", help="predict with this treatment's committee")
    for model, words in ("short", "the run's short model"), ("full", "its full committee"):
        add(f"--{model}", dest="treatment", action="store_const", const=model, help=f"use {words}")
    add("--explain", action="store_true", help="add the parts that make up each row's log-odds")
    add("--method", metavar="NAME", help="the lumping method whose macrostates to assign")
    add("--id", metavar="COLUMN", help="a column of the table to copy to the predictions")
    add("--set", action="append", default=[], metavar="data.KEY=VALUE",
        help="how to read the trajectories, such as data.layout=columns")  # fmt: skip

    add = command("slurm", "check a job and write its sbatch script", _job, _out, _settings, _force)
    add("--nodes", type=_positive(int), help="nodes to ask for")
    add("-n", "--tasks", "--ntasks", type=_positive(int), default=60, help="ranks (default 60)")
    add("--memory", metavar="SIZE", default="2G", help="memory for each rank (default 2G)")
    add("--time", default="01:00:00", help="each attempt's time limit (default 01:00:00)")
    add("--partition", help="the SLURM partition")
    add("--account", help="the account to charge")
    add("--launcher", help="srun (the default but for Intel MPI), mpiexec, mpirun, or a command")
    add(
        "--setup",
        action="append",
        default=[],
        metavar="LINE",
        help="a shell command to run first, such as 'module load openmpi'; may be repeated",
    )
    add("--warning", type=_positive(int), default=30, metavar="SECONDS",
        help="checkpoint this long before the time limit (default 30)")  # fmt: skip
    add("--submit", action="store_true", help="send the script to sbatch")

    add = command(
        "timescales", "scan implied timescales, to choose a lag", _job, _ranks, _settings, _force
    )
    add("--out", metavar="DIR", type=_path, help="a folder for the table and the figure")

    add = command("fetch", "download an ESM-2 model, for compute nodes with no network")
    add("model", nargs="?", help="its name (default: the one that contacts-esm uses)")
    return top


def works_alone(words: list[str]) -> bool:
    """Return whether a command line, even an invalid one, is for a process that uses no MPI."""
    without_ranks = not words or words[0] in ("init", "status", "slurm", "fetch")
    return without_ranks or any(
        word in ("-n1", "-n=1", "--ranks=1") or (word in ("-n", "--ranks") and after == "1")
        for word, after in zip(words, [*words[1:], ""], strict=True)
    )


def _job(command: argparse.ArgumentParser) -> None:
    command.add_argument("job", metavar="JOB.yaml", type=_path, help="the job file")


def _run(command: argparse.ArgumentParser) -> None:
    command.add_argument("run", metavar="RUN", type=_path, help="the run's folder")


def _out(command: argparse.ArgumentParser) -> None:
    command.add_argument("--out", metavar="DIR", type=_path, required=True, help="a new folder")


def _ranks(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "-n",
        "--ranks",
        type=_positive(int),
        help="start this many MPI ranks on this machine; omit it under mpirun or srun",
    )


def _settings(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="override a key of the job file, such as seed=2; may be repeated",
    )


def _force(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--force", action="store_true", help="overwrite files, or discard an earlier run"
    )


def _run_options(command: argparse.ArgumentParser) -> None:
    _force(command)
    command.add_argument(
        "--stop-after",
        type=_positive(float),
        metavar="SECONDS",
        help="save a checkpoint and exit after this time",
    )
    command.add_argument(
        "--no-report", action="store_true", help="write the tables, but no figures or report"
    )
