"""Check the recommended lumpings, their size and their kinetics.

    python benchmarks/kinetics.py DATA [--only PART...]

The parts are kept, sizes, villin, synthetic and peers. They need deeptime and msmhelper.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from kinetic_systems import nested_basins, noisy_labels, wells
from lumping_data import SETS, job_on, load
from scipy.optimize import linear_sum_assignment
from timing import print_header, print_row

from skerry import msm
from skerry.jobs.api import run_job
from skerry.jobs.lump.figures import title_of
from skerry.jobs.lump.settings import PAPER_METHODS

SIZES = (3, 5, 12)
VILLIN_NANOSECONDS = 0.2
#: The system, the frames in a run, and the number of runs.
SYSTEMS = {
    "three wells, 4 kT": (lambda: wells(), 1_000_000, 1),
    "three wells, 2.5 kT": (lambda: wells(barrier=2.5), 400_000, 1),
    "three wells, blurred position": (lambda: wells(blur=4), 1_000_000, 1),
    "three wells, 500 short runs": (lambda: wells(), 2_000, 500),
    "3 basins, no wrong labels": (lambda: noisy_labels(noise=0), 200_000, 1),
    "4 basins, 20% random labels": (lambda: noisy_labels(4, 0.2, seed=11), 400_000, 1),
    "2 pairs of basins, 500 times slower apart, 10% random labels": (nested_basins, 4_000_000, 1),
    "6 basins, 10% random labels": (lambda: noisy_labels(6, 0.1, seed=12), 1_000_000, 1),
}
REPEATS = 30


def results_of(data, name, **keys):
    with tempfile.TemporaryDirectory() as folder:
        return run_job(job_on(data, name, **keys), Path(folder) / "run", report=False)


def deeptime_model(runs, lag):
    from deeptime.markov import TransitionCountEstimator
    from deeptime.markov.msm import MaximumLikelihoodMSM

    counts = TransitionCountEstimator(lag, "sliding").fit_fetch(runs).submodel_largest()
    return MaximumLikelihoodMSM().fit_fetch(counts)


def slowest_two(flows):
    values = np.sort(np.linalg.eigvals(flows / flows.sum(axis=1, keepdims=True)).real)
    return -1 / np.log(values[[-2, -3]].clip(min=1e-300))


def least_overlap(results, sets):
    """Return the worst overlap in frames of deeptime's PCCA+ sets with matched macrostates."""
    runs = [run.astype(np.int32) for run in results.trajectories.split()]
    runs = [run[run >= 0] for run in runs]
    model, frames = deeptime_model(runs, results.lag), np.concatenate(runs)
    basins = msm.Lumping(model.count_model.state_symbols, model.pcca(sets).assignments)
    ours = results.lumpings[results.recommended]
    joint = np.zeros((sets, ours.macrostates))
    np.add.at(joint, (basins.assign(frames), ours.assign(frames)), 1)
    overlaps = joint / (joint.sum(axis=0) + joint.sum(axis=1)[:, None] - joint)
    matched = overlaps[linear_sum_assignment(overlaps, maximize=True)]
    return matched.min() if sets == ours.macrostates else matched[joint.sum(axis=1).argmin()]


def kept(data):
    """The recommended lumping's two slowest timescales, over the best classic method's."""
    print_header("Data", *(f"M = {size}" for size in SIZES))
    notes = []
    for name in SETS:
        cells = []
        for size in SIZES:
            bootstraps = 0 if name in ("hp35_joint", "ala-5000") else 10
            results = results_of(data, name, macrostates=size, bootstraps=bootstraps, lags=[1])
            scales = {x: slowest_two(flows) for x, flows in results.full.flows[0].items()}
            shares = scales[results.recommended] / np.max(
                [scales[x] for x in PAPER_METHODS], axis=0
            )
            cells.append(f"{title_of(results.recommended)} {shares[0]:.2f}, {shares[1]:.2f}")
            if name == "trypsin":
                notes.append(f"trypsin's bound state at {size}: {least_overlap(results, 2):.2f}")
            if (name, size) == ("ala-200", 3):
                notes.append(f"ala-200's three basins: {least_overlap(results, 3):.2f}")
        print_row(name, *cells)
    print("\nOverlap (Jaccard) with deeptime's PCCA+ sets:", *notes, sep="\n- ")


def sizes(data):
    """What `auto` gives."""
    print_header("Data", "Sizes found")
    for noise in (0, 0.05):
        right = 0
        for size in range(2, 21):
            for seed in range(3):
                system = noisy_labels(size, noise, lifetime=100, seed=100 + seed)
                model = msm.estimate(system.simulate(50_000, 4, seed), system.lag)
                right += msm.size_by_slow_processes(model) == size
        print_row(f"2 to 20 planted basins, {noise:.0%} random labels", f"{right} of 57 right")
    for name in ("hp35_contacts", "hp35_dihedrals"):
        runs, lags = load(data, name)[0], (25, 35, 50, 75, 100, 120)
        found = [msm.size_by_slow_processes(msm.estimate(runs, lag)) for lag in lags]
        print_row(f"{name} at lags {lags}", found)


def villin(data):
    """Every candidate's error, and the folding time beside the counted one."""
    for name in ("hp35_contacts", "hp35_dihedrals"):
        results = results_of(data, name, macrostates=12, bootstraps=10, lags=[50])
        runs, lag = load(data, name)
        model, lumping = msm.estimate(runs, lag), results.lumpings[results.recommended]
        kinetics = msm.macro_kinetics(model, lumping, runs)
        steps, _, errors = kinetics.validation
        print_header(f"{name}, {results.recommended}", "Error at 10 lags", "at 100 lags")
        for candidate, error in errors.items():
            mark = " (reported)" * (candidate == kinetics.name)
            print_row(candidate + mark, *(f"{x:.3f}" for x in error[np.isin(steps, (10, 100))]))
        ends = kinetics.slowest_ends()
        print(f"\nFolding time from {ends[0]} to {ends[1]} in ns, with its interval:")
        for label, times in (
            ("reported", kinetics.passage_times),
            ("counted", kinetics.counted.passage_times),
            ("Hummer and Szabo", msm.macro_kinetics(model, lumping).passage_times),
        ):
            print(f"- {label}:", *(f"{VILLIN_NANOSECONDS * x[ends]:,.0f}" for x in times))


def synthetic(_):
    """All relaxation and passage times over the exact ones, in repeated simulations."""
    print_header(
        "System",
        "Mean ratio, lowest and highest",
        "Within 15%",
        "Intervals that cover",
        "Left empty",
    )
    for name, (make, frames, runs) in SYSTEMS.items():
        system = make()
        pairs = ~np.eye(len(system.hearts), dtype=bool)
        exact = np.r_[system.timescales(), system.passage_times()[pairs]]
        lumping, ratios = msm.Lumping(np.arange(len(system.basins)), system.basins), []
        for seed in range(1000, 1000 + REPEATS):
            data = system.simulate(frames, runs, seed)
            found = msm.macro_kinetics(msm.estimate(data, system.lag), lumping, data, seed=seed)
            both = zip(found.timescales, found.passage_times, strict=True)
            ratios.append([np.r_[scales, times[pairs]] / exact for scales, times in both])
        value, low, high = np.swapaxes(ratios, 0, 1)
        given = np.isfinite(value)
        means = np.nanmean(value[:, given.any(axis=0)], axis=0)
        shares = (np.abs(value - 1) <= 0.15)[given], ((low <= 1) & (high >= 1))[given], ~given
        print_row(
            name, f"{means.min():.2f} to {means.max():.2f}", *(f"{x.mean():.0%}" for x in shares)
        )


def timed(call):
    """Return the result, and the CPU seconds of a second call, when everything is compiled."""
    call()
    start = time.process_time()
    return call(), time.process_time() - start


def peers(data):
    """The same quantities from deeptime and msmhelper, on villin's contacts in 12 macrostates."""
    import msmhelper
    from deeptime.markov import reactive_flux
    from deeptime.markov.tools.analysis import mfpt

    runs, lag = load(data, "hp35_contacts")
    model = msm.estimate(runs, lag)
    lumping = msm.lump(model, "refined", 12)
    micro, macro = runs.frames.astype(np.int64), lumping.assign(runs.frames).astype(np.int64)
    print_header("Quantity", "Peer", "Largest difference", "Skerry, s", "Peer, s")

    def row(quantity, peer, ours, theirs, relative=False):
        (mine, seconds), (other, peer_seconds) = timed(ours), timed(theirs)
        gap = np.nanmax(np.abs(mine / other - 1 if relative else mine - other))
        print_row(quantity, peer, f"{gap:.1e}", f"{seconds:.2g}", f"{peer_seconds:.2g}")

    def projection():
        fresh = msm.estimate(runs, lag)
        return msm.macro_kinetics(fresh, lumping, bootstraps=0).model.transition_matrix

    row(
        "Hummer and Szabo's matrix, from the trajectory",
        "msmhelper",
        projection,
        lambda: msmhelper.LumpedStateTraj(macro, micro).estimate_markov_model(lag)[0],
    )
    lumped, dense = msmhelper.LumpedStateTraj(macro, micro), model.transition_matrix.toarray()
    row(
        "the same, from one microstate matrix",
        "msmhelper",
        lambda: msm.macro_kinetics(model, lumping, bootstraps=0).model.transition_matrix,
        lambda: lumped._estimate_markov_model(dense),
    )
    kinetics = msm.macro_kinetics(model, lumping, runs, bootstraps=0)
    matrix, pairs = kinetics.transition_probabilities.value, ~np.eye(12, dtype=bool)
    row(
        "passage times of the reported matrix (relative)",
        "deeptime",
        lambda: kinetics.bare_passage_times[pairs],
        lambda: lag * np.transpose([mfpt(matrix, target) for target in range(12)])[pairs],
        relative=True,
    )
    steps = kinetics.validation.steps.tolist()
    row(
        "observed side of the Chapman-Kolmogorov check",
        "msmhelper",
        lambda: msm.macro_kinetics(model, lumping, runs, bootstraps=0).counted.staying.value,
        lambda: np.array(
            [msmhelper.msm.estimate_markov_model(macro, n * lag)[0].diagonal() for n in steps]
        ),
    )
    source, target = (np.flatnonzero(lumping.labels == end) for end in kinetics.slowest_ends())
    row(
        "committors of the microstates",
        "deeptime",
        lambda: msm.reactive_flux(model, model.states[source], model.states[target]).committors,
        lambda: reactive_flux(dense, source, target, model.populations).forward_committor,
    )


def main():
    parts = {part.__name__: part for part in (kept, sizes, villin, synthetic, peers)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path, help="the folder that holds msm/")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    for name in arguments.only:
        parts[name](arguments.data.absolute())


if __name__ == "__main__":
    main()
