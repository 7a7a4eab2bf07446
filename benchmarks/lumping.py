"""Skerry's lumping beside deeptime, enspara and mpp-lumping, on one thread.

    pip install deeptime enspara mpp-lumping
    python benchmarks/lumping.py DATA [--only memory growth modes speed bace]

All of it takes about 6 minutes. Times are CPU seconds with kernels compiled,
and for quick steps the best of three.
"""

import argparse
import functools
import json
import logging
import multiprocessing
import resource
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from lumping_data import block_chain, job_on, load
from threadpoolctl import threadpool_limits
from timing import print_header, print_row, skerry_seconds

from skerry import msm
from skerry.msm.methods.hneg import best_candidate

SIZE = 21
CHAIN_STATES = (3_000, 30_000)


def timed(work, repeats=1):
    """Return the least CPU time of `work`, and its result."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return min(seconds), result


def warm_up():
    """Load every kernel, and keep BLAS to one thread."""
    model = msm.estimate(block_chain(420), 1, counting="effective")
    msm.compare(model, [msm.lump(model, method, 3) for method in all_methods(model, 3).values()])
    threadpool_limits(1)


def all_methods(model, size):
    """Return the six methods as a job runs them, with HNEG's levels chosen on `model`."""
    hneg = msm.Hneg(best_candidate(msm.Hneg().survey(model), size).levels)
    classic = {
        "BACE": msm.Bace(),
        "HNEG": hneg,
        "PCCA": msm.Pcca(),
        "PCCA+": msm.PccaPlus(),
        "MPP": msm.Mpp(),
    }
    return classic | {"refined": msm.Refined(tuple(classic.values()))}


def memory(data):
    """The largest rank of a whole job, report included."""
    with tempfile.TemporaryDirectory() as folder:
        job = Path(folder, "job.yaml")
        job.write_text(json.dumps(job_on(data, "hp35_joint", macrostates=83, bootstraps=2)))
        seconds = skerry_seconds("run", job, "--out", Path(folder, "run"), ranks=2)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print_header("Job", "Peak memory of a rank", "Wall time on 2 ranks")
    print_row("hp35_joint, M = 83, all methods, 2 replicates", f"{peak:.0f} MB", f"{seconds:.0f} s")


def measure_chain(states):
    """Run in a process of its own, so that the peak memory is this chain's."""
    from sklearn.metrics import adjusted_rand_score

    warm_up()
    counts = block_chain(states)
    seconds, model = timed(lambda: msm.estimate(counts, 1, counting="effective"))
    steps = {"estimate": seconds, "eigenvectors": timed(lambda: model.lumping_spectrum(SIZE))[0]}
    steps["HNEG's grid"], methods = timed(lambda: all_methods(model, SIZE))
    methods["evolved"] = msm.Evolved(islands=1, generations=4)  # As in a replicate.
    found = {}
    for name, method in methods.items():
        steps[name], lumping = timed(functools.partial(msm.lump, model, method, SIZE))
        found[name] = adjusted_rand_score(lumping.labels, lumping.microstates % SIZE)
    peak = next(
        x for x in Path("/proc/self/status").read_text().split("\n") if x.startswith("VmHWM")
    )
    return counts.nnz, int(peak.split()[1]) / 1024, steps, found


def growth(_):
    """Each step's time on synthetic chains; a method's excludes the steps above it."""
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        entries, peaks, steps, found = zip(*pool.map(measure_chain, CHAIN_STATES, 1), strict=True)
    print_header(
        "States", *(f"{n:,}" for n in CHAIN_STATES), "Exponent", "Planted blocks found (ARI)"
    )
    print_row("non-zeros", *(f"{n:,}" for n in entries), "", "")
    print_row("peak memory", *(f"{peak:,.0f} MB" for peak in peaks), "", "")
    for name in steps[0]:
        exponent = np.log(steps[-1][name] / steps[-2][name]) / np.log(entries[-1] / entries[-2])
        agreement = f"{found[-1][name]:.2f}" if name in found[-1] else ""
        print_row(
            name,
            *(f"{x[name]:.2g} s" if x[name] < 99 else f"{x[name]:.0f} s" for x in steps),
            f"{exponent:.1f}",
            agreement,
        )


@functools.cache
def enspara_bace(data, name, shuffle=0):
    """Return the model, enspara's time and its lumpings by size, perhaps of shuffled states."""
    from enspara.msm.bace import bace

    model = msm.estimate(*load(data, name))
    states = np.random.default_rng(shuffle).permutation(model.states) if shuffle else model.states
    counts = model.chain.counts.among(states).matrix.toarray()
    with warnings.catch_warnings(action="ignore"):
        seconds, (_, labels) = timed(lambda: bace(counts, 2))
    numbered = {
        size: np.unique(x, return_inverse=True)[1] for size, x in labels.items() if size < 99
    }
    return model, seconds, {size: msm.Lumping(states, x) for size, x in numbered.items()}


def print_ratio(work, ours, peer, theirs, target):
    times = f"{ours:.3g} s", f"{peer} {theirs:.3g} s"
    print_row(work, *times, f"{theirs / ours:.3g}x", f"{target}x")


def modes(data):
    """From trajectories to eigenvectors. deeptime's functions are faster than its estimators."""
    from deeptime.markov.tools import analysis, estimation

    trajectories, lag = load(data, "ala-5000")
    runs = [run.astype(np.int32) for run in trajectories.split()]

    def deeptime_modes():
        counts = estimation.largest_connected_submatrix(estimation.count_matrix(runs, lag))
        matrix, stationary = estimation.transition_matrix(
            counts, reversible=True, return_statdist=True
        )
        return analysis.eigenvectors(matrix, k=83, reversible=True, mu=stationary)

    threadpool_limits(1)
    ours, theirs = timed(lambda: msm.estimate(runs, lag).spectrum(83), 3), timed(deeptime_modes, 3)
    print_header("Work on ala-5000", "Skerry", "Peer", "Ratio", "Target")
    print_ratio("counts, reversible estimate, 83 eigenvectors", ours[0], "deeptime", theirs[0], 2)


def speed(data):
    """The methods on ala-5000."""
    from deeptime.markov import pcca
    from MPP.core import cluster

    trajectories, lag = load(data, "ala-5000")
    threadpool_limits(1)  # Now for the peers' libraries too.
    runs = [run.astype(np.int32) for run in trajectories.split()]
    model = msm.estimate(runs, lag)
    matrix = model.transition_matrix.toarray()

    def fresh():
        return msm.MarkovModel(model.chain)

    print_header("Work on ala-5000", "Skerry", "Peer", "Ratio", "Target")
    ours = timed(lambda: msm.Bace().tree(fresh()), 3)[0]
    print_ratio("BACE, whole tree", ours, "enspara", enspara_bace(data, "ala-5000")[1], 30)

    ours, lumping = timed(lambda: msm.lump(fresh(), "pcca+", SIZE), 3)
    deeptime_seconds, theirs = timed(lambda: pcca(matrix, SIZE, model.populations))
    print_ratio(
        f"PCCA+, M = {SIZE}, eigenvectors included", ours, "deeptime", deeptime_seconds, 100
    )
    crispness = [msm.crispness(x.memberships, model.populations) for x in (lumping, theirs)]
    print_row(
        "its crispness", f"{crispness[0]:.4f}", f"deeptime {crispness[1]:.4f}", "", "no worse"
    )

    frames = np.bincount(trajectories.frames)
    ours = timed(lambda: msm.Mpp().tree(fresh()), 3)[0]
    print_ratio(
        "MPP, whole tree", ours, "mpp-lumping", timed(lambda: cluster(matrix, frames), 2)[0], 10
    )

    methods, blocks = all_methods(model, SIZE), msm.cut_blocks(model, runs)

    def one_replicate(seed):
        sample, omitted = msm.replicate(model, blocks, np.random.default_rng(seed))
        msm.compare(sample, [msm.lump(sample, x, SIZE) for x in methods.values()], omitted=omitted)

    ours = timed(lambda: [one_replicate(seed) for seed in range(5)])[0] / 5
    print_ratio(
        "one replicate, six methods and all scores", ours, "deeptime's PCCA+", deeptime_seconds, 30
    )


def bace(data):
    """The evidence of both BACEs, and how far enspara's moves when the states are shuffled."""
    print_header("Data", "M", "Skerry", "enspara", "Skerry's lead", "Lead over 8 shuffles")
    for name in ("hp35_contacts", "hp35_dihedrals", "ala-1000", "ala-5000"):
        runs = [enspara_bace(data, name)]
        if name != "ala-5000":
            runs += [enspara_bace(data, name, shuffle) for shuffle in range(1, 9)]
        model = runs[0][0]
        for size in (5, 12, 21):
            ours = msm.log_evidence(model, msm.lump(model, "bace", size))
            theirs, *shuffled = (
                msm.log_evidence(model, found[size])
                if size in found and found[size].macrostates == size
                else None
                for _, _, found in runs
            )
            leads = [ours - other for other in shuffled if other is not None]
            print_row(
                name,
                size,
                f"{ours:,.0f}",
                *(
                    (f"{theirs:,.0f}", f"{ours - theirs:+,.0f}")
                    if theirs
                    else ("too few macrostates", "")
                ),
                f"{min(leads):+,.0f} to {max(leads):+,.0f}, mean {np.mean(leads):+,.0f}"
                if leads
                else "",
            )


def main():
    parts = {part.__name__: part for part in (memory, growth, modes, speed, bace)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path, help="the folder that holds msm/")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    logging.disable(logging.INFO)
    warm_up()
    for name, part in parts.items():  # Memory first: a child starts from this process's peak.
        if name in arguments.only:
            part(arguments.data.absolute())


if __name__ == "__main__":
    main()
