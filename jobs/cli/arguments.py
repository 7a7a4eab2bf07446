"""The command line's grammar."""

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
        description="Evolved logic circuits and Markov state model lumping, over MPI ranks.",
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
        "run both studies on the embedded real data, and evolve a network",
        _out,
        _ranks,
        _force,
    )

    add = command("init", "print a commented job file")
    add("kind", choices=JOB_NAMES)
    add("--preset", choices=["paper"], help="show the paper's protocol and its keys")

    add = command("run", "run a job file", _job, _out, _ranks, _settings, _run_options)
    add("--dry-run", action="store_true", help="only check the job file and its inputs")

    command(
        "resume", "finish a run, or extend it with --set", _run, _ranks, _settings, _run_options
    )
    command("status", "say where a run is; safe while it runs", _run)

    add = command("report", "rebuild the tables and the page from results.h5", _run, _ranks, _force)
    add("--figures", choices=["svg", "pdf", "png"], default="svg", help="a type to save beside SVG")

    add = command("predict", "apply a finished run or a shipped model to new input", _ranks, _force)
    add("model", metavar="RUN", help="a run folder, or the model contacts or contacts-esm")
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
        help="overrule a check of protein files, as its message advises")  # fmt: skip
    add("--no-pictures", action="store_true", help="write the RR files alone, in half the time")
    add("--treatment", metavar="NAME", help="the treatment whose committee predicts")
    for model, words in ("short", "the run's short model"), ("full", "its full committee"):
        add(f"--{model}", dest="treatment", action="store_const", const=model, help=f"use {words}")
    add("--explain", action="store_true", help="add the parts that make up each row's log-odds")
    add("--method", metavar="NAME", help="the lumping that maps the trajectories")
    add("--id", metavar="COLUMN", help="a column of the table to copy to the predictions")
    add("--set", action="append", default=[], metavar="data.KEY=VALUE",
        help="how to read the trajectories, such as data.layout=columns")  # fmt: skip

    add = command("slurm", "check a job and write its sbatch script", _job, _out, _settings, _force)
    add("--nodes", type=_positive(int), help="nodes to ask for")
    add("-n", "--tasks", "--ntasks", type=_positive(int), default=60, help="ranks (default 60)")
    add("--memory", metavar="SIZE", default="2G", help="memory for each rank (default 2G)")
    add("--time", default="01:00:00", help="each attempt's limit, as SLURM reads it (default 1 h)")
    add("--partition", help="the partition")
    add("--account", help="the account to charge")
    add("--launcher", help="srun (the default but for Intel MPI), mpiexec, mpirun, or a command")
    add("--setup", action="append", default=[], metavar="LINE", help="a shell line to run first")
    add("--warning", type=_positive(int), default=30, metavar="SECONDS",
        help="how long before the limit to checkpoint (default 30)")  # fmt: skip
    add("--submit", action="store_true", help="send the script to sbatch")

    add = command(
        "timescales", "scan implied timescales, to choose a lag", _job, _ranks, _settings, _force
    )
    add("--out", metavar="DIR", type=_path, help="a folder for the table and the figure")

    add = command("fetch", "download an ESM-2 model, for compute nodes with no network")
    add("model", nargs="?", help="its name (default: the one that contacts-esm uses)")
    return top


def works_alone(words: list[str]) -> bool:
    """Tell whether a command line, even a faulty one, is for a process that joins no ranks."""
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
    command.add_argument("-n", "--ranks", type=_positive(int), help="start so many local ranks")


def _settings(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="change a job file's key"
    )


def _force(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--force", action="store_true", help="replace files that Skerry did not write for this"
    )


def _run_options(command: argparse.ArgumentParser) -> None:
    _force(command)
    command.add_argument(
        "--stop-after", type=_positive(float), metavar="SECONDS", help="checkpoint and exit then"
    )
    command.add_argument("--no-report", action="store_true", help="stop at the tables")
