"""`evolved` beside the other lumpings that keep the slow processes, on omitted blocks.

    python benchmarks/lumping_evolved.py DATA [OUT] [-n RANKS]

Each set is a default job at three sizes, in a run folder in OUT; finished ones are not run again.
"""

import numpy as np
from lumping_data import SETS
from lumping_study import finished, main
from timing import print_header, print_row

from skerry.jobs.lump.settings import PAPER_METHODS
from skerry.msm.evaluation.keeping import LEADING_SHARE, SlowTest
from skerry.msm.methods import METHODS

SIZES = [3, 5, 12]
STUDIES = [(name, SIZES, 20 if name == "hp35_joint" else 50) for name in SETS]


def leads(results, index):
    """Return whether evolved passes, and its leads, of shape (2, replicates, methods).

    The rivals are first those that pass on the full data, as in a job; then those that keep the two
    slowest processes in the replicate itself. The lead over any other method is NaN.
    """
    flows, names = results.full.flows[index], results.methods
    assert names == list(METHODS)
    test = SlowTest.against(flows[name] for name in PAPER_METHODS)
    passing = np.array([test.passes(flows[name]) for name in names])
    scores = results.replicates["omitted_score"][:, index]
    kept = np.nan_to_num(results.replicates["timescale"][:, index, :, :2])
    best = kept[:, np.isin(names, PAPER_METHODS)].max(axis=1, keepdims=True)
    ours, found = names.index("evolved"), []
    for rivals in (passing, (kept >= LEADING_SHARE * best).all(axis=2)):
        others = np.where(rivals & (np.arange(len(names)) != ours), scores, np.nan)
        found.append(scores[:, [ours]] - others)
    return passing[ours], np.array(found)


def record(leads):
    """Sum up the leads over each replicate's best rival: wins, and the mean in nats."""
    leads = np.fmin.reduce(leads, axis=1)
    wins, differ = (leads > 1e-6).sum(), (np.abs(leads) > 1e-6).sum()
    return f"{wins} of {differ}, {np.nanmean(leads):+,.0f}" if np.isfinite(leads).any() else "alone"


def print_leads(data, out, ranks):
    studies = {
        name: [leads(results, index) for index in range(len(SIZES))]
        for name, results in finished(STUDIES, data, out, ranks)
    }
    for choice, title in enumerate(("Rivals that pass on the full data", "In the replicate")):
        print_header(title, *(f"M = {size}" for size in SIZES))
        for name, sizes in studies.items():
            print_row(name, *(record(x[choice]) + ("" if passed else "*") for passed, x in sizes))
        for word in ("hp35", ""):
            pooled = [x[choice] for name in studies if word in name for _, x in studies[name]]
            print(f"Pooled over {word or 'all'}: {record(np.concatenate(pooled))}")
        for name, column in zip(METHODS, np.concatenate(pooled).T, strict=True):
            if name != "evolved":
                print(f"Pooled, against {name} alone: {record(column[:, None])}")
    print("* evolved itself misses a floor on the full data")


if __name__ == "__main__":
    main(__doc__, print_leads)
