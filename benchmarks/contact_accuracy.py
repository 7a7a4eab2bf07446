"""Contact accuracy and CPU time beside LightGBM, ESM-2 150M's head and plain direct couplings.

    python benchmarks/contact_accuracy.py DATA [default] [esm] [shipped] [--esm-cache DIR]

default and esm train on DATA/proteins with C-alpha contacts and need lightgbm. shipped scores the
shipped models on C-beta contacts.
"""

import argparse
import tempfile
import time
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from timing import print_header, print_row

from skerry.common.tables import read_table
from skerry.contacts.datasets.catalogue import locate
from skerry.contacts.scoring import CASP_RANGES, TOP_L, HitCounts, count_hits, rank
from skerry.engine.boosting import Boosting
from skerry.engine.boosting.training import train
from skerry.engine.driver import Held, InMemory
from skerry.engine.runtime import Runner
from skerry.jobs.contacts.job import prepare
from skerry.jobs.contacts.predictor import load_predictor
from skerry.jobs.contacts.proteins import read_batch
from skerry.jobs.contacts.settings import ContactSettings

CUTS = [*TOP_L, *CASP_RANGES]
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
            (i, j), positions = protein.truth.pairs(), protein.query.positions
            contacts = protein.truth.in_contact(i, j)
            scores = {name: np.empty(len(i)) for name in scorers}
            for rows, values in recipe.prepare(protein.query, {}, esm_cache).chunks(i, j):
                for name, scorer in scorers.items():
                    start = time.process_time()
                    scores[name][rows] = scorer(values)
                    self.seconds[name] += time.process_time() - start
            answer = positions[j] - positions[i], contacts, protein.query.length
            for name, score in scores.items():
                ranking = rank(score, score > 0.5, np.random.default_rng(0))
                counts[name].append(count_hits(ranking, *answer, CUTS))
            ours.append(scores["Skerry"])
            truths.append(contacts)
        self.counts = {name: np.stack(rows, axis=1) for name, rows in counts.items()}
        self.probabilities, self.contacts = np.concatenate(ours), np.concatenate(truths)

    def fmax(self, name, chains=slice(None)):
        """Top-L Fmax, pooled over the chains."""
        return HitCounts(*self.counts[name][:, chains, : len(TOP_L)].sum(-2)).fmax

    def paired(self, rival):
        """Our lead in Fmax, with a 95% interval from resampling the chains."""
        count = self.counts[rival].shape[1]
        draws = np.random.default_rng(0).integers(count, size=(10_000, count))
        spread = self.fmax("Skerry", draws) - self.fmax(rival, draws)
        lead = self.fmax("Skerry") - self.fmax(rival)
        bounds = np.percentile(spread, [2.5, 97.5], axis=0)
        return [f"{a:+.4f} ({b:+.4f} to {c:+.4f})" for a, b, c in zip(lead, *bounds, strict=True)]

    def precision(self, name):
        """CASP's mean precision over the chains that have pairs in each range."""
        each = HitCounts(*self.counts[name][:, :, len(TOP_L) :])
        return each.specificity.sum(0) / (each.guessed > 0).sum(0)

    def print_reliability(self, label):
        bins = np.digitize(self.probabilities, [0.05, 0.15, 0.3, 0.45, 0.55, 0.7, 0.9])
        print_header(f"{label}: pairs", "Mean probability", "Share of contacts")
        for chosen in (bins == at for at in np.unique(bins)):
            means = self.probabilities[chosen].mean(), self.contacts[chosen].mean()
            print_row(f"{chosen.sum():,}", *(f"{mean:.3f}" for mean in means))


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def probability(committee):
    return lambda values: committee.probabilities(values)[:, 1]


def slashed(values):
    return " / ".join(f"{value:.3f}" for value in values)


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
    print_header(label, "Top-L Fmax 6 / 12 / 24", "Training CPU s", "Scoring CPU us a pair")
    training = {"Skerry": our_seconds, "LightGBM": their_seconds}
    scoring = {name: 1e6 * contest.seconds[name] / len(contest.contacts) for name in training}
    for name in contest.counts:
        times = [f"{training[name]:.1f}", f"{scoring[name]:.2f}"] if name in training else ["", ""]
        print_row(name, slashed(contest.fmax(name)), *times)
    ratios = (f"{times['Skerry'] / times['LightGBM']:.3f}" for times in (training, scoring))
    print_row("Skerry against LightGBM", ", ".join(contest.paired("LightGBM")), *ratios)
    contest.print_reliability(label)


def unseen_chains(folder):
    """Read a test set, less the chains to which its index gives a training homolog."""
    index = read_table(folder / "index.tsv")
    homologs = dict(zip(index.column("id"), index.column("train_homologs"), strict=True))
    listed = locate(folder / "test.txt", folder / "structures", folder / "alignments")
    files = [one for one in listed if homologs[one.name] == "0"]
    return read_batch(files, "CB", training=False, with_esm=False, accept=())


def shipped(folder, esm_cache):
    ranges = ("Short", "Medium", "Long")
    print_header(
        "Set", "Predictor", "Top-L Fmax 6 / 12 / 24", *(f"{r} L/10, L/5, L/2" for r in ranges)
    )
    on_test = {}
    for part in ("", "casp10", "casp11", "deep"):
        proteins = unseen_chains(folder / part)
        for model in ("contacts", "contacts-esm"):
            predictor = load_predictor(model)
            scorers = {"Skerry": probability(predictor.committee())}
            contest = Contest(proteins, predictor.recipe, scorers, esm_cache)
            on_test.setdefault(model, contest)
            for name in contest.counts:
                precision = map(slashed, contest.precision(name).reshape(3, 3))
                label = f"{part or 'test'} ({len(proteins)})", name.replace("Skerry", model)
                print_row(*label, slashed(contest.fmax(name)), *precision)
    for model, contest in on_test.items():
        contest.print_reliability(model)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=["default", "esm", "shipped"])
    parser.add_argument("--esm-cache", type=Path)
    arguments = parser.parse_args()
    folder, cache = arguments.data.absolute() / "proteins", arguments.esm_cache
    if "default" in arguments.parts:
        against_lightgbm(folder, ["svmcon", "coevolution"], cache)
    if "esm" in arguments.parts:
        against_lightgbm(folder, ["svmcon", "coevolution", "esm"], cache)
    if "shipped" in arguments.parts:
        shipped(folder, cache)


if __name__ == "__main__":
    main()
