"""Train the shipped models, in jobs/contacts/models.

    python scripts/make_contact_models.py DATA [MODEL...] [--esm-cache DIR]

DATA/proteins holds structures/, alignments/ and train.txt. The default is every model. Training
reads each chain's attention maps twice, so a cache (7 GB a model) halves the time.
"""

import argparse
import tempfile
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np

from skerry.contacts.datasets.lists import MAX_CHAINS
from skerry.contacts.traits import TraitNetwork
from skerry.engine.runtime import write_record
from skerry.jobs.api import run_job
from skerry.jobs.contacts.predictor import Named, Predictor

MODELS = Path(__file__).resolve().parents[1] / "jobs" / "contacts" / "models"
LANGUAGE_MODELS = {
    "contacts-esm": "facebook/esm2_t30_150M_UR50D",
    "contacts-esm-650m": "facebook/esm2_t33_650M_UR50D",
}


def ship(name: str, job: dict[str, object]) -> None:
    """Run a job, and keep only what predicts."""
    with tempfile.TemporaryDirectory() as scratch:
        job = {"job": "contacts", "second_stage_chains": MAX_CHAINS, "scorecard": False, **job}
        results = run_job(job, Path(scratch, "run"), report=False)
        # Training rounds these weights to half precision, so this loses nothing.
        networks = [
            TraitNetwork(*(part.astype(np.float16) for part in astuple(network)))
            for network in results.recipe.trait_networks
        ]
        main, second = (
            Named(one.name, one.committee.compact())
            for one in (results.trained[0], results.second_stage)
        )
        recipe = replace(results.recipe, trait_networks=networks)
        predictor = Predictor(recipe, [main], second)
        write_record(MODELS / f"{name}.h5", predictor, "contacts")


def main() -> None:
    """Train the models; those that read ESM-2 see no alignment."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="*", default=["contacts", *LANGUAGE_MODELS])
    parser.add_argument("--esm-cache")
    arguments = parser.parse_args()
    proteins = arguments.data / "proteins"
    data = {"structures": str(proteins / "structures"), "train": str(proteins / "train.txt")}
    for name in arguments.models:
        if name == "contacts":
            ship(name, {"data": data | {"alignments": str(proteins / "alignments")}})
        else:
            esm = {"model": LANGUAGE_MODELS[name], "cache": arguments.esm_cache}
            # ESM-2 makes most non-contacts easy; a larger sample holds more of the hard ones.
            ship(name, {"data": data, "features": ["esm"], "contact_share": 0.25, "esm": esm})


if __name__ == "__main__":
    main()
