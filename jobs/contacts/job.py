"""The contacts job's stages, in order."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ...contacts.datasets.catalogue import ChainFiles, locate
from ...contacts.datasets.lists import read_classes
from ...contacts.datasets.proteins import Protein, check_split
from ...contacts.datasets.relatives import relatives_among
from ...contacts.features import FeatureSet
from ...contacts.features.recipe import Recipe
from ...contacts.files.checks import Accept
from ...contacts.language_model import LanguageModel
from ...contacts.scoring import ALL_GUESSES, CASP_RANGES, PAPER_RANGES, TOP_L
from ...engine.circuits.examples import Schema
from ...engine.runtime import Runner
from ..circuits.scorecard import scorecard_files
from ..circuits.training import train
from ..contract import Job, Parallelism
from .evaluation import Entrants, score_sets
from .page import page
from .predict import predict
from .predictor import CLASSES
from .proteins import batch_count, check_chains, read_chains
from .relatives import find_relatives
from .results import ContactResults, ScoredSet
from .second_stage import train_second_stage
from .settings import ContactSettings, Sources
from .tables import tables
from .training_rows import PreparedChains, fit_trait_networks, make_shards


def inputs(settings: ContactSettings) -> list[Path]:
    """Return every file that the run reads."""
    data = settings.data
    paths = settings.pooled_files()
    if "esm" in settings.groups and (folder := Path(settings.esm.model)).is_absolute():
        paths += sorted(path for path in folder.glob("*") if path.is_file())
    for sources, ids in [(data, data.train), *data.tests().values()]:
        paths += [ids, *filter(None, [sources.classes])]
        paths += [path for chain in _locate(sources, ids, data.accept) for path in chain.paths()]
    return paths


def check(settings: ContactSettings, runner: Runner) -> list[str]:
    """Read every input, and describe them."""
    names = _features(settings).names()
    train_files, test_files = _locate_all(settings)
    _classes(settings, test_files)
    atom, with_esm = settings.contact_atom, "esm" in settings.groups
    training, tests = check_chains(
        runner, train_files, test_files, atom, with_esm, settings.data.accept
    )
    check_split(training, tests)
    relatives = relatives_among(training, tests, partial(runner.each, "homologs"))
    return [*_describe(training, tests, len(names)), *relatives.notes()]


def prepare(settings: ContactSettings, runner: Runner) -> PreparedChains:
    """Run the stages that come before training."""
    features, seed = _features(settings), settings.seed
    schema = Schema(features.names(), CLASSES)
    atom, with_esm = settings.contact_atom, "esm" in settings.groups
    training, tests = read_chains(
        runner, *_locate_all(settings), atom, with_esm, settings.data.accept
    )
    loaded = training.load(), {name: chains.load() for name, chains in tests.items()}
    check_split(*loaded)
    for line in _describe(*loaded, len(schema.features)):
        runner.say(line)
    relatives = find_relatives(runner, training, tests)
    for line in relatives.notes():
        runner.say(line)
    families = relatives.families
    networks = fit_trait_networks(runner, training, families, seed)
    shards = make_shards(
        runner, training, families, networks, features, settings.contact_share, seed
    )
    recipe = Recipe(
        features.groups,
        features.matrices,
        settings.esm.model,
        atom,
        any(len(protein.query.weights) > 1 for protein in loaded[0]),
        [network.load() for network in networks],
    )
    return PreparedChains(training, tests, relatives, recipe, schema, shards, networks)


def run(settings: ContactSettings, runner: Runner) -> ContactResults:
    """Prepare, train and score."""
    classes = _classes(settings, _locate_all(settings)[1])
    prepared = prepare(settings, runner)
    trained = train(runner, prepared.shards, prepared.schema, settings, runner.say)
    families, second = int(prepared.relatives.families.max()) + 1, None
    if learner := settings.second_learner(families):
        second = train_second_stage(
            runner,
            prepared,
            _features(settings),
            learner,
            settings.second_stage_chains,
            settings.seed,
        )
    entrants = Entrants(prepared.recipe, trained, second)
    cuts = [*TOP_L, *ALL_GUESSES, *(PAPER_RANGES if settings.preset else CASP_RANGES)]
    scored = score_sets(runner, prepared.tests, entrants, cuts, settings.esm.cache, settings.seed)
    sets = [
        ScoredSet(
            name,
            entrants.scorers(with_stages=part is scored[0]),
            part.chains,
            classes[name],
            prepared.relatives.homologs[name],
        )
        for name, part in zip(prepared.tests, scored, strict=True)
    ]
    tally, second_tally = (scored[0].tally, scored[0].second_tally) if scored else (None, None)
    chains = len(prepared.train)
    return ContactResults(
        prepared.recipe, trained, chains, families, cuts, sets, tally, second, second_tally
    )


def _features(settings: ContactSettings) -> FeatureSet:
    model = LanguageModel(settings.esm.model, settings.esm.cache)
    return FeatureSet(settings.groups, sorted(settings.data.matrices), model)


def _locate(sources: Sources, ids: Path, accept: Accept) -> list[ChainFiles]:
    return locate(ids, sources.structures, sources.alignments, sources.matrices, accept)


def _locate_all(settings: ContactSettings) -> tuple[list[ChainFiles], dict[str, list[ChainFiles]]]:
    data = settings.data
    tests = {name: _locate(where, ids, data.accept) for name, (where, ids) in data.tests().items()}
    return _locate(data, data.train, data.accept), tests


def _classes(settings: ContactSettings, tests: dict[str, list[ChainFiles]]) -> dict[str, list[str]]:
    return {
        name: read_classes(sources.classes, [chain.name for chain in tests[name]])
        for name, (sources, _) in settings.data.tests().items()
    }


def _describe(
    training: Sequence[Protein], tests: dict[str, list[Protein]], features: int
) -> list[str]:
    lines, notes = [], []
    for name, proteins in [("training", training), *tests.items()]:
        unresolved = sum(int((~protein.truth.resolved).sum()) for protein in proteins)
        lines.append(
            f"{name}: {len(proteins):,} chains, {sum(p.contacts for p in proteins):,} contacts "
            f"among {sum(p.pairs for p in proteins):,} pairs"
            + (f"; residues left out as unresolved: {unresolved:,}." if unresolved else ".")
        )
        notes += [protein.note for protein in proteins if protein.note]
    if len(notes) > 3:
        notes[3:] = [f"Likewise in {len(notes) - 3} more files."]
    return [*lines, *notes, f"Each pair has {features:,} features."]


def _parallelism(settings: ContactSettings) -> Parallelism:
    islands, data = settings.parallel_islands(), settings.data
    batches = batch_count(_locate(data, data.train, data.accept))
    if batches > islands:
        return Parallelism(batches, "batch of training chains")
    return Parallelism(islands, "island")


JOB = Job(
    results=ContactResults,
    inputs=inputs,
    check=check,
    extendable=ContactSettings.extendable,
    parallelism=_parallelism,
    run=run,
    tables=tables,
    page=page,
    files=lambda results: scorecard_files(results.trained[0]),
    predict=predict,
    predict_options={"read_as", "structures", "matrices", "no_pictures", "treatment", "accept"},
)
