import os
import sys

import pytest
from support.ranks import finish, start

PROGRAM = "from skerry.own.caller import f; print(f(1), sum(f.stats.cache_misses.values()))"
KERNEL = "from skerry.common.compiled import kernel\n{}\n@kernel\ndef {}(x): return {}\n"


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "skerry" / "own"
    folder.mkdir(parents=True)
    (folder / "caller.py").write_text(KERNEL.format("from .callee import g", "f", "g(x)"))
    (folder / "callee.py").write_text(KERNEL.format("from .constants import STEP", "g", "x + STEP"))
    (folder / "constants.py").write_text("STEP = 1")
    return folder


def outputs(package, count=1, first="", **variables):
    """Return each process's result and its number of compilations."""
    program = f"import skerry; skerry.__path__ = [*skerry.__path__, {str(package.parent)!r}]\n"
    command = [sys.executable, "-B", "-P", "-c", program + first + PROGRAM]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(package.parents[1])} | variables
    processes = [start(command, env=environment) for _ in range(count)]
    return sorted(finish(process).stdout.strip() for process in processes)


def test_one_process_compiles_and_again_when_a_callee_or_a_constant_changes(package):
    assert outputs(package, 3) == ["2 0", "2 0", "2 1"]
    (package / "constants.py").write_text("STEP = 2")
    assert outputs(package) == ["3 1"]
    (package / "callee.py").write_text(KERNEL.format("", "g", "x + 3"))
    assert outputs(package) == ["4 1"]


def test_other_imports_do_not_compile_a_kernel_again(package):
    (package / "__init__.py").write_text("def helper(): pass")
    (package / "callee.py").write_text(KERNEL.format("from . import helper", "g", "x + 1"))
    (package / "unrelated.py").write_text("")
    assert outputs(package) == ["2 1"]
    assert outputs(package, first="import skerry.own.unrelated\n") == ["2 0"]


def test_processor_types_keep_apart(package, tmp_path):
    assert outputs(package) == ["2 1"]
    assert outputs(package, NUMBA_CPU_NAME="generic") == ["2 1"]
    assert len({path.parent for path in tmp_path.rglob("f-*.kernel")}) == 2
    assert outputs(package) == ["2 0"]


def test_a_cache_that_is_full_or_damaged_is_a_miss(package, tmp_path):
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
    assert outputs(package, first=no_room) == ["2 1"]
    assert not list(tmp_path.rglob("*.kernel"))
    assert outputs(package) == ["2 1"]
    (caller,), (callee,) = tmp_path.rglob("f-*.kernel"), tmp_path.rglob("g-*.kernel")
    caller.write_bytes(caller.read_bytes()[:-100])
    callee.unlink()
    callee.mkdir()  # Neither readable nor replaceable, like a stale handle.
    assert outputs(package) == ["2 1"]
