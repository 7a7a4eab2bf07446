"""Contact accuracy and CPU time beside LightGBM, ESM-2 150M's head and plain direct couplings.

    python benchmarks/contact_accuracy.py DATA [default] [esm] [--esm-cache DIR]

Both learners train one stage on DATA/proteins, with C-alpha contacts. It needs lightgbm.
"""

import argparse
import tempfile
import time
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from contact_scores import hits, paired, print_reliability, slashed, top_l
from timing import print_header, print_row

from skerry.engine.boosting import Boosting
from skerry.engine.boosting.training import train
from skerry.engine.driver import Held, InMemory
from skerry.engine.runtime import Runner
from skerry.jobs.contacts.job import prepare
from skerry.jobs.contacts.settings import ContactSettings

LIGHTGBM = {
    "objective": "binary", "num_leaves": 63, "max_bin": 31, "learning_rate": 0.08,
    "feature_fraction": 0.3, "num_threads": 1, "verbose": -1, "force_col_wise": True,
}  # fmt: skip
PLAIN_COLUMNS = {"coupling": "direct couplings", "esm logit": "ESM-2 150M's head"}


class Contest:
    """Several scorers on every pair of some chains, with the CPU time of each."""

    def __init__(self, proteins, recipe, scorers, esm_cache):
        names = recipe.features(esm_cache).names()
        for column, label in PLAIN_COLUMNS.items():
            if column in names:
                scorers = scorers | {label: partial(np.take, indices=names.index(column), axis=1)}
        self.seconds, counts, ours, truths = Counter(), defaultdict(list), [], []
        for protein in proteins:
            i, j = protein.truth.pairs()
            contacts = protein.truth.in_contact(i, j)
            scores = {name: np.empty(len(i)) for name in scorers}
            for rows, values in recipe.prepare(protein.query, {}, esm_cache).chunks(i, j):
                for name, scorer in scorers.items():
                    start = time.process_time()
                    scores[name][rows] = scorer(values)
                    self.seconds[name] += time.process_time() - start
            for name, score in scores.items():
                counts[name].append(hits(protein, score))
            ours.append(scores["Skerry"])
            truths.append(contacts)
        self.counts = {name: np.stack(rows, axis=1) for name, rows in counts.items()}
        self.probabilities, self.contacts = np.concatenate(ours), np.concatenate(truths)


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def probability(committee):
    return lambda values: committee.probabilities(values)[:, 1]


def against_lightgbm(folder, groups, esm_cache):
    import lightgbm

    data = {"structures": folder / "structures", "alignments": folder / "alignments"}
    data |= {"train": folder / "train.txt", "test": folder / "test.txt"}
    settings = ContactSettings(data=data, features=groups, atom="CA", esm={"cache": esm_cache})
    with tempfile.TemporaryDirectory() as scratch:
        prepared = prepare(settings, Runner(Path(scratch)))
        shards, tests = [shard.load() for shard in prepared.shards], prepared.tests["test"].load()
    schema, held = prepared.schema, [Held(shard) for shard in shards]
    train(InMemory(), held[:1], schema, Boosting(updates=1), 0).committee.totals(shards[0].values)
    boosted, our_seconds = timed(lambda: train(InMemory(), held, schema, Boosting(), settings.seed))
    values = np.concatenate([shard.values for shard in shards])
    labels = np.concatenate([shard.labels for shard in shards])
    booster, their_seconds = timed(
        lambda: lightgbm.train(LIGHTGBM, lightgbm.Dataset(values, labels), 300)
    )
    scorers = {
        "Skerry": probability(boosted.committee),
        "LightGBM": lambda rows: booster.predict(rows, num_threads=1),
    }
    contest = Contest(tests, prepared.recipe, scorers, esm_cache)
    label = f"{'+'.join(groups)}, {values.shape[0]:,} x {values.shape[1]:,}"
    print_header(label, "Top-L F1 6 / 12 / 24", "Training CPU s", "Scoring CPU us a pair")
    training = {"Skerry": our_seconds, "LightGBM": their_seconds}
    scoring = {name: 1e6 * contest.seconds[name] / len(contest.contacts) for name in training}
    for name in contest.counts:
        times = [f"{training[name]:.1f}", f"{scoring[name]:.2f}"] if name in training else ["", ""]
        print_row(name, slashed(top_l(contest.counts[name]).f1), *times)
    ratios = (f"{times['Skerry'] / times['LightGBM']:.3f}" for times in (training, scoring))
    print_row(
        "Skerry against LightGBM",
        paired(contest.counts["Skerry"], contest.counts["LightGBM"]),
        *ratios,
    )
    print_reliability(label, contest.probabilities, contest.contacts)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=["default", "esm"])
    parser.add_argument("--esm-cache", type=Path)
    arguments = parser.parse_args()
    folder, cache = arguments.data.absolute() / "proteins", arguments.esm_cache
    if "default" in arguments.parts:
        against_lightgbm(folder, ["svmcon", "coevolution"], cache)
    if "esm" in arguments.parts:
        against_lightgbm(folder, ["svmcon", "coevolution", "esm"], cache)


if __name__ == "__main__":
    main()
