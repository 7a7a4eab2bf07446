"""The shipped contact models beside ESM-2's own heads and the models of an earlier release.

    python benchmarks/contact_models.py DATA EARLIER [accuracy] [time] [--casp N] [--timed N]

EARLIER is a checkout of Skerry 0.1.0 with its own .venv. accuracy takes a head's map from the same
pass as the model's features; time needs transformers, and checks that its head gives that map.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from contact_scores import hits, paired, precision, print_reliability, slashed, top_l
from scipy.special import expit
from timing import SKERRY, print_header, print_row

from skerry.common.tables import read_table
from skerry.contacts.datasets.catalogue import locate
from skerry.contacts.language_model import LanguageModel, fetch
from skerry.contacts.truth import distant_pairs
from skerry.jobs.contacts.predictor import contact_scores, correct, load_predictor, pair_totals
from skerry.jobs.contacts.proteins import read_batch

PLAIN = {
    "contacts": ("coupling", "direct couplings"),
    "contacts-esm": ("esm logit", "150M head"),
    "contacts-esm-650m": ("esm logit", "650M head"),
}
RIVALS = [
    ("contacts-esm-650m", "650M head"),
    ("contacts-esm", "650M head"),
    ("contacts-esm", "150M head"),
    ("contacts-esm", "contacts-esm 0.1.0"),
    ("contacts", "contacts 0.1.0"),
    *((model, f"{model}, first stage") for model in PLAIN),
]


def read(files):
    return read_batch(files, "CB", training=False, with_esm=False, accept=())


def listed(folder, ids="test.txt"):
    return locate(folder / ids, folder / "structures", folder / "alignments")


def unseen(folder):
    """List a test set, less the chains to which its index gives a training homolog."""
    index = read_table(folder / "index.tsv")
    homologs = dict(zip(index.column("id"), index.column("train_homologs"), strict=True))
    return [one for one in listed(folder) if homologs[one.name] == "0"]


def sample(files, count):
    """Draw chains at random. A larger sample holds every smaller one."""
    return [files[at] for at in np.random.default_rng(1).permutation(len(files))[:count]]


def score(model, predictor, protein, cache):
    """Return a model's scores of the resolved pairs, its first stage's, and its plain feature's."""
    query, recipe, committee = protein.query, predictor.recipe, predictor.committee()
    i, j = distant_pairs(query.positions)
    known = protein.truth.resolved[i] & protein.truth.resolved[j]
    features, names = recipe.prepare(query, {}, cache), recipe.features().names()
    totals = pair_totals(committee, features, names, i, j)
    scores = {model: contact_scores(committee, totals)}
    if predictor.second_stage:
        correct(totals, predictor.second_stage.committee, query, i, j)
        scores = {model: contact_scores(committee, totals), f"{model}, first stage": scores[model]}
        column, label = PLAIN[model]
        at = names.index(column)
        scores[label] = np.concatenate([rows[:, at].copy() for _, rows in features.chunks(i, j)])
    return {name: values[known] for name, values in scores.items()}


def accuracy(label, proteins, predictors, cache):
    scores = defaultdict(list)
    for model, predictor in predictors.items():
        for protein in proteins:
            for name, values in score(model, predictor, protein, cache).items():
                scores[name].append(values)
    counts = {name: np.stack([*map(hits, proteins, each)], 1) for name, each in scores.items()}
    label += f" ({len(proteins)})"
    ranges = (f"{name} L/10, L/5, L/2" for name in ("Short", "Medium", "Long"))
    print_header(label, "Top-L precision 6 / 12 / 24", "F1", *ranges)
    for name, own in counts.items():
        cells = top_l(own).precision, top_l(own).f1, *precision(own).reshape(3, 3)
        print_row(name, *map(slashed, cells))
    print_header(label, "Against", "Lead in F1 at 6 / 12 / 24, %")
    for ours, theirs in RIVALS:
        if ours in counts and theirs in counts:
            print_row(ours, theirs, paired(counts[ours], counts[theirs]))
    contacts = np.concatenate([one.truth.in_contact(*one.truth.pairs()) for one in proteins])
    for model in (model for model in PLAIN if model in scores):
        print_reliability(f"{label}, {model}", np.concatenate(scores[model]), contacts)


def cpu_seconds(*command):
    """Return the CPU time of a whole command on one thread."""
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    before = os.times()
    subprocess.run(command, env=os.environ | threads, check=True, capture_output=True)
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4])


def time_models(folder, earlier, count, scratch):
    """Time `count` proteins, and a tiny one for the start-up, and so work out the time of 100."""
    files = sample(listed(folder, "train.txt"), 100)
    sequences = [protein.query.alignment.sequence for protein in read(files[:count])]
    fasta, tiny = scratch / "proteins.fasta", scratch / "tiny.fasta"
    fasta.write_text("".join(f">p{at}\n{one}\n" for at, one in enumerate(sequences)))
    tiny.write_text(">tiny\nMKVLATGHEEKV\n")
    large = load_predictor("contacts-esm-650m").recipe.esm_model

    def ours(model, *inputs, skerry=SKERRY):
        out = tempfile.mkdtemp(dir=scratch)
        return cpu_seconds(*skerry, "predict", model, *inputs, "--out", out, "--no-pictures")

    def head(path):
        peers = Path(__file__).with_name("peers.py")
        return cpu_seconds(sys.executable, peers, "esm_head", path, fetch(large), scratch / "head")

    print_header("CPU seconds", "Start-up", f"{count} proteins", "100 proteins")
    for name in ("650M head", "contacts-esm-650m", "contacts-esm"):
        start, whole = (head(x) if name == "650M head" else ours(name, x) for x in (tiny, fasta))
        hundred = start + (whole - start) * 100 / count
        print_row(name, *(f"{seconds:.1f}" for seconds in (start, whole, hundred)))
    alignments = [chain.alignment for chain in files]
    for name, skerry in ("contacts 0.1.0", [earlier / ".venv/bin/skerry"]), ("contacts", SKERRY):
        ours("contacts", alignments[0], skerry=skerry)  # Compiles the kernels.
        seconds = (ours("contacts", *inputs, skerry=skerry) for inputs in ([tiny], alignments))
        print_row(name, f"{next(seconds):.1f}", "", f"{next(seconds):.1f}")
    gaps = []
    for at, sequence in enumerate(sequences[:3]):
        theirs = np.loadtxt(scratch / f"head.{at}")[np.triu_indices(len(sequence), 1)]
        logits = LanguageModel(large).attention(sequence)[:, -1].astype(float)
        gaps.append(abs(theirs - expit(logits)).max())
    print(f"\nOur 650M head and that of transformers differ by at most {max(gaps):.5f}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("earlier", type=Path)
    parser.add_argument("parts", nargs="*", default=["accuracy", "time"])
    parser.add_argument("--casp", type=int, help="score a random sample of so many CASP chains")
    parser.add_argument("--timed", type=int, default=100, help="proteins that ESM-2 is timed on")
    parser.add_argument("--sets", nargs="+", default=["test", "casp", "deep"])
    parser.add_argument("--esm-cache", type=Path)
    arguments = parser.parse_args()
    folder, earlier = arguments.data.absolute() / "proteins", arguments.earlier.absolute()
    if "accuracy" in arguments.parts:
        predictors = {model: load_predictor(model) for model in PLAIN}
        for model in ("contacts", "contacts-esm"):
            path = earlier / "jobs" / "contacts" / "models" / f"{model}.h5"
            predictors[f"{model} 0.1.0"] = load_predictor(path)
        casp = sample(unseen(folder / "casp10") + unseen(folder / "casp11"), arguments.casp)
        sets = {"test": unseen(folder), "casp": casp, "deep": unseen(folder / "deep")}
        for name in arguments.sets:
            accuracy(name, read(sets[name]), predictors, arguments.esm_cache)
    if "time" in arguments.parts:
        with tempfile.TemporaryDirectory() as scratch:
            time_models(folder, earlier, min(arguments.timed, 100), Path(scratch))


if __name__ == "__main__":
    main()
