"""The ``skerry`` command: starts ranks where a command has them, and turns errors into codes."""

import logging
import os
import shlex
import signal
import sys
from argparse import Namespace
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, NoReturn

from ...engine.runtime.endings import DONE, STOP_SIGNALS, Ending
from ...engine.runtime.launch import LAUNCHED, find_mpiexec, launch, launcher_rank, launcher_size
from ..runs.process import limit_threads, tune_rank
from . import commands
from .arguments import parser

if TYPE_CHECKING:
    from ...engine.runtime.runner import Pool


def main() -> int:
    """Run the command in `sys.argv`, and return its exit code."""
    limit_threads()
    try:
        grammar = parser()
        arguments = grammar.parse_args()
        if arguments.version:
            print("skerry", import_module("importlib.metadata").version("skerry"))
        elif arguments.command is None:
            grammar.print_help()
        elif "ranks" in arguments:
            _run_on_ranks(arguments)
        else:
            logging.getLogger("skerry").addHandler(logging.StreamHandler(sys.stdout))
            logging.getLogger("skerry").setLevel(logging.INFO)
            getattr(commands, arguments.command)(arguments)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except Exception as error:
        if launcher_rank() != 0:
            return DONE  # All ranks fail alike here, and the root speaks for them.
        ending = Ending.of(error)
        ending.show()
        return ending.code
    return DONE


def _run_on_ranks(arguments: Namespace) -> NoReturn:
    ranks = arguments.ranks
    if ranks is None and arguments.command == "demo" and launcher_size() == 1 and find_mpiexec():
        ranks = 2
    if (ranks or 1) > 1 and LAUNCHED not in os.environ:
        launch(ranks, "skerry.jobs", sys.argv[1:])
    tune_rank()
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)  # Until the rank can act on them.
    from ...engine.runtime.ranks import run_on_ranks

    def job(pool: "Pool") -> None:
        pool.warm_up(partial(import_module, "numba"))
        getattr(commands, arguments.command)(arguments, pool)

    run_on_ranks(
        job,
        when_stopped=_how_to_carry_on(arguments),
        stop_after=getattr(arguments, "stop_after", None),
    )


def _how_to_carry_on(arguments: Namespace) -> str:
    if arguments.command not in ("run", "resume") or getattr(arguments, "dry_run", False):
        return "Stopped."
    run = arguments.run if arguments.command == "resume" else arguments.out
    return f"Stopped with a checkpoint. Carry on with: skerry resume {shlex.quote(str(run))}"
