"""The inner loop is vector code on every kind of processor, whichever this one is."""

import re

import llvmlite.binding as llvm
import numba
import pytest

from skerry.engine.circuits.evaluate import or_column


@pytest.fixture(scope="module")
def instructions():
    signature = "void(int64, int64[::1], int64, uint64, int64)"
    fresh = numba.njit(signature, no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False)
    return next(iter(fresh(or_column.py_func).inspect_llvm().values()))


@pytest.mark.parametrize(
    ("triple", "cpu", "logic", "scalar"),
    [
        ("x86_64-linux-gnu", "skylake-avx512", r"vpternlog[dq]\s.*%zmm", r"\s(and|xor)q\s"),
        ("x86_64-linux-gnu", "haswell", r"vp?(and|xor)(ps)?\s.*%ymm", r"\s(and|xor)q\s"),
        ("aarch64-linux-gnu", "neoverse-n1", r"(bsl|bit|bif|eor)\s+v\d+\.16b", r"\seor\s+x"),
    ],
)
def test_the_truth_table_becomes_vector_logic(instructions, triple, cpu, logic, scalar):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        machine = llvm.Target.from_triple(triple).create_target_machine(cpu, opt=3)
    except RuntimeError:
        pytest.skip(f"this llvmlite has no back end for {triple}")
    module = llvm.parse_assembly(instructions)
    module.triple, module.data_layout = triple, str(machine.target_data)
    blocks = re.split(r"\n\.LBB\w+:", machine.emit_assembly(module))
    hottest = max(blocks, key=lambda block: len(re.findall(logic, block)))
    assert len(re.findall(logic, hottest)) >= 7
    assert len(re.findall(scalar, hottest)) < len(re.findall(logic, hottest)) / 2
