"""Skerry's block eigensolver beside scipy's eigsh and lobpcg, on one thread.

    python benchmarks/eigensolvers.py DATA

Times are CPU seconds, the best of three for quick solves. All solve the symmetric form to a
residual of 1e-8. A solver that misses an eigenvalue by over 1e-6 is marked as wrong.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from lumping import timed, warm_up
from lumping_data import block_chain, load, walk
from scipy import sparse
from scipy.sparse.linalg import eigsh, lobpcg
from timing import print_header, print_row

from skerry import msm
from skerry.msm.estimation.banded import is_narrow
from skerry.msm.estimation.counts import components, submatrix
from skerry.msm.estimation.lanczos import leading_modes
from skerry.msm.estimation.spectrum import slowest_modes
from skerry.msm.methods.levels import level_sizes, ranking

LOBPCG_STEPS = 200


def symmetric(flows):
    scale = sparse.diags_array(flows.sum(axis=1) ** -0.5)
    return sparse.csr_array(scale @ flows @ scale)


def by_eigsh(flows, count, tolerance=1e-8):
    start = np.random.default_rng(0).random(flows.shape[0])
    # A thin chain needs shift-invert; on any other, the factorisation would fill in.
    mode = {"sigma": 1 + 1e-9} if is_narrow(flows) else {"which": "LA"}
    return np.sort(eigsh(symmetric(flows), count, v0=start, tol=tolerance, **mode)[0])[::-1]


def by_lobpcg(flows, count):
    start = np.random.default_rng(0).normal(size=(flows.shape[0], count))
    with warnings.catch_warnings(action="ignore"):
        values = lobpcg(symmetric(flows), start, tol=1e-8, maxiter=LOBPCG_STEPS, largest=True)[0]
    return np.sort(values)[::-1]


def best_time(work):
    seconds, result = timed(work)
    return min(seconds, timed(work, 2)[0]) if seconds < 0.3 else seconds, result


def cases(data):
    sets = {"hp35_contacts": (12,), "ala-5000": (12, 84), "hp35_joint": (12, 84)}
    for name, counts in sets.items():
        yield name, msm.estimate(*load(data, name)).chain.flows, counts
    yield "the walk", msm.estimate(walk(2), 2).chain.flows, (12,)
    steps = np.random.default_rng(0).integers(20, 40, 19_999)
    line = sparse.diags_array([steps, 30, steps], offsets=[-1, 0, 1], dtype=float)
    arms = sparse.lil_array(sparse.block_diag([[[1.0]], *[block_chain(400, 1)] * 8]))
    arms[0, 1::400] = arms[1::400, 0] = 1.0
    for name, matrix, counts in (
        ("21 blocks", block_chain(20_000), (24,)),
        ("a thin line", line, (12,)),
        ("8 equal arms", arms, (12,)),
    ):
        yield name, msm.estimate(matrix, 1, counting="effective").chain.flows, counts


def modes(data):
    print_header("Chain", "States", "Modes", "Block solver", "eigsh", "lobpcg", "Skerry's choice")
    for name, flows, counts in cases(data):
        for count in counts:
            ours, (values, _) = best_time(lambda: slowest_modes(flows, count))  # noqa: B023
            cells = []
            for solver in (by_eigsh, by_lobpcg, lambda *x: leading_modes(*x).values):
                seconds, found = best_time(lambda: solver(flows, count))  # noqa: B023
                wrong = np.abs(found - values).max() > 1e-6
                cells.append(f"{seconds / ours:.1f}x" + ", wrong" * bool(wrong))
            print_row(name, f"{flows.shape[0]:,}", count, f"{ours:.2g} s", *cells)


def hneg_levels(data):
    """eigsh is told how many eigenvalues are above the cut, and is spared the small parts."""
    print_header("HNEG's ten largest levels", "Block solver", "eigsh")
    models = {name: msm.estimate(*load(data, name)) for name in ("ala-5000", "hp35_joint")}
    models["21 blocks"] = msm.estimate(block_chain(20_000), 1, counting="effective")
    for name, model in models.items():
        sizes = level_sizes(model, np.linspace(0.5, 0.95, 10))
        ours, levels = timed(lambda: msm.Hneg().clustering.nodes(model, sizes))  # noqa: B023

        def solve(model=model, levels=levels):
            for nodes in levels:
                members = np.flatnonzero(ranking(model).rank < len(nodes))
                flows = submatrix(model.chain.flows, members)
                part = components(flows, directed=False)[1]
                inside = np.flatnonzero(part == np.bincount(part).argmax())
                count = len(np.unique(nodes[ranking(model).rank[members[inside]]]))
                if len(inside) > 3 * count + 3:
                    by_eigsh(submatrix(flows, inside), count + 1, 1e-5)

        print_row(name, f"{ours:.2g} s", f"{timed(solve)[0] / ours:.1f}x")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path, help="the folder that holds msm/")
    data = parser.parse_args().data.absolute()
    warm_up()
    modes(data)
    hneg_levels(data)


if __name__ == "__main__":
    main()
