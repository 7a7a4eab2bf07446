"""The inputs of `interfaces.py`, and the features to time on each."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from skerry.contacts.alignments import read_alignment
from skerry.contacts.language_model import fetch

MOST_DENSE_STATES = 10_000  # deeptime's PCCA+ takes a dense matrix: 20 GB at 50,000 states.


class Feature(NamedTuple):
    """One piece of work: as Python, as a command's arguments, and as a call in `peers.py`."""

    python: str
    command: list
    peer: list | None = None


def features_of(job, inputs, folder):
    """Return what every job can do, in an order in which it can be done."""
    file, run, out = (str(folder / name) for name in ("job.yaml", "out/run", "out/predicted"))
    Path(file).write_text(json.dumps(job))
    inputs = list(map(str, inputs))
    return {
        "run --dry-run": Feature(
            f"api.check_job({file!r}, {run!r})", ["run", file, "--out", run, "--dry-run"]
        ),
        "run": Feature(f"api.run_job({file!r}, {run!r})", ["run", file, "--out", run]),
        "resume": Feature(f"api.resume({run!r}, report=False)", ["resume", run, "--no-report"]),
        "report": Feature(f"api.rebuild_report({run!r})", ["report", run]),
        "predict": Feature(
            f"api.predict({run!r}, {inputs}, {out!r})", ["predict", run, *inputs, "--out", out]
        ),
    }


def lump(size, data, folder):
    """A walk among 12 basins, with 100 frames for each microstate."""
    states = (500, 5_000, 50_000)[size]
    rng = np.random.default_rng(size)
    frames = 100 * states
    basin = np.cumsum(rng.choice([-1, 0, 1], frames, p=[0.005, 0.99, 0.005])) % 12
    within = np.cumsum(rng.integers(-8, 9, frames)) % (states // 12)
    np.save(walk := folder / "walk.npy", within * 12 + basin)
    job = {"job": "lump", "data": {"trajectories": "walk.npy"}, "lag": 2, "macrostates": 12}
    features = features_of(job | {"bootstraps": 10}, [walk], folder)
    if states <= MOST_DENSE_STATES:
        features["run"] = features["run"]._replace(peer=["deeptime_pcca", walk, 2, 12, 10])
    file, lags = str(folder / "job.yaml"), [2**power for power in range(13)]
    features["timescales"] = Feature(
        "from skerry.jobs.scan import scan_timescales; "
        f"scan_timescales({file!r}, overrides={{'lags': {lags}}})",
        ["timescales", file, "--set", f"lags={lags}"],
        ["deeptime_timescales", walk, *lags],
    )
    return f"{states:,} states", features


def classify(size, data, folder, **keys):
    from sklearn.datasets import make_classification

    rows = (300, 30_000, 300_000)[size]
    values, labels = make_classification(rows, 30, n_informative=10, random_state=size)
    header = ",".join([*(f"x{i}" for i in range(30)), "y"])
    table, model = folder / "table.csv", folder / "lightgbm.txt"
    np.savetxt(table, np.column_stack([values, labels]), "%.5g", ",", header=header, comments="")
    job = {"job": "classify", "data": {"train": "table.csv"}} | keys
    features = features_of(job, [table], folder)
    if not keys:
        file, run = str(folder / "job.yaml"), str(folder / "out/tables")
        features["run --no-report"] = Feature(
            f"api.run_job({file!r}, {run!r}, report=False)",
            ["run", file, "--out", run, "--no-report"],
            ["lightgbm_fit", table, model],
        )
        peer = ["lightgbm_predict", table, model, folder / "lightgbm.csv"]
        features["predict"] = features.pop("predict")._replace(peer=peer)
    return f"{rows:,} rows", features


def contacts(size, data, folder, **keys):
    """The large size has each training chain ten times, under other names."""
    proteins = data / "proteins"
    train, test = ((proteins / f"{part}.txt").read_text().split() for part in ("train", "test"))
    if size == 0:
        train, test = train[:20], test[:4]
    chains = {f"{name}x{copy}": name for name in train for copy in range((1, 1, 10)[size])}
    (folder / "train.txt").write_text("\n".join(chains))
    (folder / "test.txt").write_text("\n".join(test))
    for kind, suffix in (("structures", "pdb.gz"), ("alignments", "a3m.gz")):
        (folder / kind).mkdir()
        for name, source in (chains | dict(zip(test, test, strict=True))).items():
            (folder / kind / f"{name}.{suffix}").symlink_to(proteins / kind / f"{source}.{suffix}")
    folders = {kind: kind for kind in ("structures", "alignments")}
    job = {"job": "contacts", "data": folders | {"train": "train.txt", "test": "test.txt"}} | keys
    targets = [folder / "alignments" / f"{name}.a3m.gz" for name in [*test, *chains]]
    return f"{len(chains):,} chains", features_of(job, targets[: (1, 48, 480)[size]], folder)


def shipped_esm(size, data, folder):
    names = (data / "proteins" / "train.txt").read_text().split()[: (1, 10, 100)[size]]
    files = [data / "proteins" / "alignments" / f"{name}.a3m.gz" for name in names]
    fasta, out = folder / "proteins.fasta", str(folder / "out/predicted")
    fasta.write_text(
        "".join(f">{one.name}\n{one.sequence}\n" for one in map(read_alignment, files))
    )
    feature = Feature(
        f"api.predict('contacts-esm', [{str(fasta)!r}], {out!r}, no_pictures=True)",
        ["predict", "contacts-esm", fasta, "--out", out, "--no-pictures"],
        ["esm_head", fasta, fetch(), folder / "head"],
    )
    return f"{len(names)} protein{'s' * (size > 0)}", {"predict --no-pictures": feature}


def with_preset(make):
    def make_paper(size, data, folder):
        small = {"islands": 8, "population": 100, "updates": 1000}
        evolution = {"updates": 2_000} if size else small
        return make(size, data, folder, preset="paper", evolution=evolution)

    return make_paper


CASES = {
    "lump": lump,
    "classify": classify,
    "classify, paper": with_preset(classify),
    "contacts": contacts,
    "contacts, paper": with_preset(contacts),
    "contacts-esm": shipped_esm,
}
