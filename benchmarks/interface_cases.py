"""The inputs of `interfaces.py`, and the features to time on each."""

import json
import shutil
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from lumping_data import walk

from skerry.contacts.alignments import read_alignment
from skerry.contacts.language_model import fetch
from skerry.jobs.classify.validation import LARGE_ROWS

MOST_DENSE_STATES = 10_000  # deeptime's PCCA+ takes a dense matrix: 20 GB at 50,000 states.
LARGEST = 3  # A fourth size, for the one feature of a job that must scale furthest.
PROBLEM = """
import numba
import numpy as np

def create(rng):
    return rng.random(40) < 0.5

{0}
def mutate(genome, rng):
    genome[rng.integers(0, 40)] ^= True
    return genome

{0}
def fitness(genome, rng):
    return float(np.count_nonzero(genome[1:] == genome[:-1]))
"""


class Feature(NamedTuple):
    """One piece of work: as Python, as a command's arguments, and as a call in `peers.py`."""

    python: str
    command: list
    peer: list | None = None


def features_of(job, inputs, folder):
    """Return what every job can do, in an order in which it can be done."""
    file, run = str(folder / "job.yaml"), str(folder / "out/run")
    Path(file).write_text(json.dumps(job))
    features = {
        "run --dry-run": Feature(
            f"api.check_job({file!r}, {run!r})", ["run", file, "--out", run, "--dry-run"]
        ),
        "run": Feature(f"api.run_job({file!r}, {run!r})", ["run", file, "--out", run]),
        "resume": Feature(f"api.resume({run!r}, report=False)", ["resume", run, "--no-report"]),
        "report": Feature(f"api.rebuild_report({run!r})", ["report", run]),
    }
    return features | ({"predict": prediction(run, inputs, folder)} if inputs else {})


def prediction(model, inputs, folder, *flags, **options):
    model, inputs = str(model), list(map(str, inputs))
    out = str(folder / "out" / f"predicted{''.join(flags)}")
    return Feature(
        f"api.predict({model!r}, {inputs}, {out!r}, **{options})",
        ["predict", model, *inputs, "--out", out, *flags],
    )


def variant(folder, name, overrides, peer=None):
    """The job with other keys, and no report."""
    file, run = str(folder / "job.yaml"), str(folder / "out" / name)
    changes = [f"--set={key}={json.dumps(value)}" for key, value in overrides.items()]
    return Feature(
        f"api.run_job({file!r}, {run!r}, {overrides}, report=False)",
        ["run", file, "--out", run, "--no-report", *changes],
        peer,
    )


def scan(folder, lags, peer=None):
    file = str(folder / "job.yaml")
    return Feature(
        "from skerry.jobs.lump.scan import scan_timescales; "
        f"scan_timescales({file!r}, overrides={{'lags': {lags}}})",
        ["timescales", file, "--set", f"lags={lags}"],
        peer,
    )


def lump(size, data, folder):
    np.save(path := folder / "walk.npy", frames := walk(size))
    job = {"job": "lump", "data": {"trajectories": path.name}, "lag": 2, "macrostates": 12}
    features, states = features_of(job | {"bootstraps": 10}, [path], folder), len(frames) // 100
    if states <= MOST_DENSE_STATES:
        features["run"] = features["run"]._replace(peer=["deeptime_pcca", path, 2, 12, 10])
    lags = [2**power for power in range(13)]
    features["timescales"] = scan(folder, lags, ["deeptime_timescales", path, *lags])
    return f"{states:,} states", features


def coordinates(size, data, folder):
    """A protein of 1,100 atoms whose second half turns about one bond, among three angles."""
    import mdtraj
    from scipy.spatial.transform import Rotation

    protein = mdtraj.load(data / "proteins/structures/1a3aA.pdb.gz")
    protein.save(folder / "protein.pdb")
    alpha, carbon = (protein.top.select(f"resid 70 and name {name}")[0] for name in ("CA", "C"))
    moving, origin = protein.top.select("resid > 70"), protein.xyz[0, carbon]
    axis = origin - protein.xyz[0, alpha]
    poses = np.repeat(protein.xyz, 3, axis=0)
    for pose, angle in zip(poses, (0, 1, 2), strict=True):
        turn = Rotation.from_rotvec(angle * axis / np.linalg.norm(axis))
        pose[moving] = turn.apply(pose[moving] - origin) + origin
    rng, files = (
        np.random.default_rng(size),
        [folder / f"{n}.xtc" for n in range((4, 20, 200)[size])],
    )
    for number, path in enumerate(files):
        states = (number + np.cumsum(rng.choice([-1, 0, 1], 250, p=[0.015, 0.97, 0.015]))) % 3
        xyz = poses[states] + rng.standard_normal((250, *poses.shape[1:]), np.float32) / 100
        mdtraj.Trajectory(xyz, protein.top, np.arange(250) * 100.0).save(path)
    job = {"job": "lump", "data": {"coordinates": "*.xtc", "topology": "protein.pdb"}, "lag": 2}
    features = features_of(job | {"bootstraps": 10}, files, folder)
    return f"{len(files)} files", features | {"timescales": scan(folder, [1, 2, 4, 8])}


def classify(size, data, folder, **keys):
    from sklearn.datasets import make_classification

    rows = (300, 30_000, 300_000, 3_000_000)[size]
    values, labels = make_classification(rows, 30, n_informative=10, random_state=size)
    header = ",".join([*(f"x{i}" for i in range(30)), "y"])
    table, model = folder / "table.csv", folder / "lightgbm.txt"
    np.savetxt(table, np.column_stack([values, labels]), "%.5g", ",", header=header, comments="")
    job = {"job": "classify", "data": {"train": "table.csv"}} | keys
    features, run = features_of(job, [table], folder), folder / "out/run"
    if size == LARGEST:
        features = {"run": features["run"]}
    elif not keys:
        bare, peer = {"folds": 0, "scorecard": False}, ["lightgbm_fit", table, model]
        folds = ["lightgbm_fit", table, folder / "folds.txt", 1 if rows > LARGE_ROWS else 5]
        features["run"] = features["run"]._replace(peer=folds)
        features["run, committee alone"] = variant(folder, "bare", bare, peer)
        features["run, max_rules"] = variant(folder, "short", bare | {"max_rules": 10})
        features["run, five folds"] = variant(folder, "folds", bare | {"folds": 5})
        peer = ["lightgbm_predict", table, model, folder / "lightgbm.csv"]
        features["predict"] = features.pop("predict")._replace(peer=peer)
        features["predict --explain"] = prediction(run, [table], folder, "--explain", explain=True)
    return f"{rows:,} rows", features


def contacts(size, data, folder, **keys):
    """Beyond the 454 training chains, the chains are used again under other names."""
    proteins, count = data / "proteins", (20, 100, 1000, 4540)[size]
    train, test = ((proteins / f"{part}.txt").read_text().split() for part in ("train", "test"))
    test = test if size else test[:4]
    chains = {f"chain{number}": train[number % len(train)] for number in range(count)}
    (folder / "train.txt").write_text("\n".join(chains))
    (folder / "test.txt").write_text("\n".join(test))
    for kind, suffix in (("structures", "pdb.gz"), ("alignments", "a3m.gz")):
        (folder / kind).mkdir()
        for name, source in (chains | dict(zip(test, test, strict=True))).items():
            shutil.copy(proteins / kind / f"{source}.{suffix}", folder / kind / f"{name}.{suffix}")
    folders = {kind: kind for kind in ("structures", "alignments")}
    job = {"job": "contacts", "data": folders | {"train": "train.txt", "test": "test.txt"}} | keys
    targets = [folder / "alignments" / f"{name}.a3m.gz" for name in [*test, *chains]]
    features = features_of(job, targets[: (1, 10, 100, 0)[size]], folder)
    if size == LARGEST:
        features = {"run --dry-run": features["run --dry-run"]}
    return f"{count:,} chains", features


def shipped_esm(model, weights, size, data, folder):
    names = (data / "proteins" / "train.txt").read_text().split()[: (1, 2, 20)[size]]
    files = [data / "proteins" / "alignments" / f"{name}.a3m.gz" for name in names]
    (fasta := folder / "proteins.fasta").write_text(
        "".join(f">{one.name}\n{one.sequence}\n" for one in map(read_alignment, files))
    )
    feature = prediction(model, [fasta], folder, "--no-pictures", no_pictures=True)
    peer = ["esm_head", fasta, fetch(weights), folder / "head"]
    return f"{len(names)} protein{'s' * (size > 0)}", {"predict": feature._replace(peer=peer)}


def world(size, data, folder):
    updates = (50, 500, 5000)[size]
    job = {"job": "evolve", "world": "n_back", "evolution": {"islands": 8, "updates": updates}}
    return f"{updates:,} updates", features_of(job, [], folder)


def problem(decorator, size, data, folder):
    """Make neighbouring bits agree."""
    updates = (50, 500, 5000)[size]
    (folder / "problem.py").write_text(PROBLEM.format(decorator))
    job = {
        "job": "evolve",
        "problem": "problem.py",
        "evolution": {"islands": 8, "updates": updates},
    }
    return f"{updates:,} updates", features_of(job, [], folder)


def with_preset(make):
    def make_paper(size, data, folder):
        small = {"islands": 8, "population": 100, "updates": 1000}
        evolution = {"updates": 2_000} if size else small
        return make(size, data, folder, preset="paper", evolution=evolution)

    return make_paper


CASES = {
    "lump": lump,
    "lump, MD files": coordinates,
    "classify": classify,
    "classify, paper": with_preset(classify),
    "contacts": contacts,
    "contacts, paper": with_preset(contacts),
    "contacts-esm": partial(shipped_esm, "contacts-esm", "facebook/esm2_t30_150M_UR50D"),
    "contacts-esm-650m": partial(shipped_esm, "contacts-esm-650m", "facebook/esm2_t33_650M_UR50D"),
    "evolve, world": world,
    "evolve, Python": partial(problem, ""),
    "evolve, compiled": partial(problem, "@numba.njit"),
}
HAVE_LARGEST = "classify", "contacts"
