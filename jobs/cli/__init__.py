"""The ``skerry`` command. It starts the ranks, and turns errors into exit codes."""

import logging
import os
import shlex
import signal
import sys
from argparse import Namespace
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from ...engine.runtime.endings import DONE, STOP_SIGNALS, Ending
from ...engine.runtime.launch import (
    LAUNCHED,
    fail_before_mpi,
    find_mpiexec,
    ignore_the_launcher,
    launch,
    launcher_size,
)
from ...engine.runtime.process import limit_threads, tune_rank
from ...engine.runtime.progress import position
from . import commands
from .arguments import parser, works_alone

if TYPE_CHECKING:
    from ...engine.runtime.runner import Pool


def main() -> int:
    """Run the command in `sys.argv`, and return its exit code."""
    limit_threads()
    # Check this before parsing, so that a typo in one task of a task farm does not abort the
    # others.
    if works_alone(sys.argv[1:]):
        ignore_the_launcher()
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
        fail_before_mpi(ending := Ending.of(error))
        return ending.code
    return DONE


def _run_on_ranks(arguments: Namespace) -> NoReturn:
    ranks = arguments.ranks
    if ranks is None and arguments.command == "demo" and launcher_size() == 1 and find_mpiexec():
        ranks = 2
    if (ranks or 1) > 1 and LAUNCHED not in os.environ:
        launch(ranks, "skerry.jobs", sys.argv[1:])
    with suppress(OSError, AttributeError, TypeError):
        if os.path.samestat(arguments.out.stat(), os.fstat(1)):
            sys.stdout = sys.stderr  # Keeps messages out of what is written to /dev/stdout.
    tune_rank()
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)  # Until the rank can act on them.
    from ...engine.runtime.ranks import run_on_ranks

    def job(pool: "Pool") -> None:
        pool.warm_up(partial(import_module, "numba"))
        getattr(commands, arguments.command)(arguments, pool)

    run_on_ranks(
        job,
        when_stopped=partial(_how_to_carry_on, arguments),
        starts_a_run=arguments.command == "run",
        # The same working directory may have different paths on different hosts.
        spellings=(repr(arguments), repr((sys.argv[1:], Path().stat().st_ino))),
        stop_after=getattr(arguments, "stop_after", None),
    )


def _how_to_carry_on(arguments: Namespace) -> str:
    if arguments.command == "predict":
        return "Stopped. To continue, run the same command again."
    if arguments.command not in ("run", "resume") or getattr(arguments, "dry_run", False):
        return "Stopped."
    if arguments.command == "run" and not position.has_a_run:
        return "Stopped before the run had begun. Run the same command again, with more time."
    run = arguments.run if arguments.command == "resume" else arguments.out
    return f"Stopped with a checkpoint. Continue with: skerry resume {shlex.quote(str(run))}"
