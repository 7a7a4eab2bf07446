"""The stages that say what each recommended macrostate is."""

import zlib
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np

from ....common.seeds import stream
from ....engine.rules import Conjunction, best_rule
from ....engine.runtime import Runner, Stored
from ....msm.coordinates.ensembles import choose_members, pdb_ensembles
from ....msm.coordinates.features import Feature, FrameTable, as_contacts
from ....msm.coordinates.files import Singles
from ....msm.coordinates.holdout import Holdout, hold_out
from ....msm.coordinates.portraits import (
    Contrast,
    FreeEnergyMap,
    contrasts,
    free_energy_map,
    stratified_sample,
)
from ....msm.coordinates.tica import TicaProjection
from ....msm.coordinates.timeline import Timeline
from ....msm.trajectories import GAP, Floats, Ints, translate
from ..inputs import Parts, load, named
from ..results import LumpResults
from ..settings import LumpSettings
from .microstates import in_chunks, task_count
from .results import Ensemble, FrameResults, Labeller, MacrostateRule, Portraits
from .source import Source

_SAMPLE_VALUES = 1 << 22
_SAMPLE_ROWS = (10_000, 100_000)
_CONTRASTS = 5
_WORTH_LONG_DISTANCES = 0.1  # In F1.
_MOST_ENSEMBLES = 100
_ENSEMBLE_TASKS = 4


@dataclass(frozen=True)
class LabelledRows:
    """Each row's macrostate, family of runs and place in its run; `GAP` if it has none."""

    labels: Ints
    families: Ints
    positions: Ints


@dataclass(frozen=True)
class FrameSample:
    """Some rows of every macrostate. Each stands for `weights` frames, and has a `population`."""

    rows: Ints
    labels: Ints
    weights: Floats
    populations: Floats
    features: list[Feature]
    values: Singles
    points: Floats  # the slow components


def with_portraits(
    results: LumpResults, settings: LumpSettings, source: Source, runner: Runner
) -> LumpResults:
    """Add what the run knows of its frames."""
    assert source.measured and source.timeline
    measured, names, labeller = source.measured, settings.data.feature_names, None
    if source.centres:
        centres = source.centres.load()
        labeller = Labeller(measured.table.features, measured.featuriser, centres, names)
    several = results.lumpings[results.recommended].macrostates > 1
    portraits = _portrait_stages(results, settings, source, runner) if several else None
    return replace(results, frames=FrameResults(source.timeline.load(), labeller, portraits))


def _portrait_stages(
    results: LumpResults, settings: LumpSettings, source: Source, runner: Runner
) -> Portraits:
    assert source.measured and source.timeline and source.projection
    table, timeline, seed = source.measured.table, source.timeline, settings.seed
    lumping, micro = results.lumpings[results.recommended], results.microstates
    columns = np.arange(len(table.features))
    # Macrostates that were made from a ligand's contacts could match other features only by chance.
    if source.centres and (used := source.centres.load().projection) and used.inputs.only_ligand:
        columns = np.flatnonzero([one.kind == "ligand" for one in table.features])
    labelled = runner.call(
        "macrostate frames",
        partial(label_rows, source.parts, timeline, lumping.microstates, lumping.labels),
    )
    sample = runner.call(
        "sample",
        partial(
            draw_sample,
            *(table, columns, source.projection, source.parts, timeline, labelled),
            *(micro.states, micro.populations, seed),
        ),
    )
    kinetics = results.macro_kinetics
    reweighted = not kinetics or bool(np.isfinite(kinetics.populations.value).all())
    states = range(lumping.macrostates)
    learned = runner.map(
        "rules", {str(k): partial(learn_rule, sample, labelled, k, seed) for k in states}
    )
    shares = task_count(table)
    scoring = {
        str(at): partial(score_rules, table, columns, labelled, learned, at, shares)
        for at in range(shares)
    }
    tallies = sum(one.load() for one in runner.map("rule tests", scoring))
    rules = [
        _scored(*one.load(), *tally)
        for one, tally in zip(learned, np.asarray(tallies), strict=True)
    ]
    in_rules = {c.column for one in learned for c in one.load()[0].conditions}
    units = sorted({table.features[columns[at]].unit for at in in_rules} - {""})
    apart, energy_map = runner.call("map", partial(set_apart, sample, reweighted)).load()
    ensembles = []
    if settings.data.coordinates:
        ensembles = _ensemble_stage(settings, sample.load(), timeline.load(), runner)
    return Portraits(rules, units, apart, energy_map, reweighted, ensembles)


def label_rows(
    parts: Parts, runs: Stored[Timeline], microstates: Ints, macrostates: Ints
) -> LabelledRows:
    """Carry the lumping back to the frames of the files."""
    timeline, trajectories = runs.load(), load(parts)
    positions = np.concatenate([np.arange(n, dtype=np.int32) for n in timeline.lengths])
    return LabelledRows(
        timeline.scatter(translate(trajectories.frames, microstates, macrostates)),
        timeline.scatter(np.repeat(timeline.families.astype(np.int32), timeline.lengths)),
        timeline.scatter(positions),
    )


def draw_sample(
    table: FrameTable,
    columns: Ints,
    projection: Stored[TicaProjection],
    parts: Parts,
    timeline: Stored[Timeline],
    labelled: Stored[LabelledRows],
    states: Ints,
    populations: Floats,
    seed: int,
) -> FrameSample:
    """Read the features of as many frames as fit a fixed amount of memory."""
    labels = labelled.load().labels
    size = int(np.clip(_SAMPLE_VALUES // len(columns), *_SAMPLE_ROWS))
    rows, weights = stratified_sample(labels, size, stream(seed, "portraits"))
    values, points = [], []
    for chunk in in_chunks(table, rows):
        values.append(chunk[:, columns])
        points.append(projection.load().apply(chunk))
    places = translate(timeline.load().scatter(load(parts).frames), states, np.arange(len(states)))
    per_frame = populations / np.bincount(places[places != GAP], minlength=len(states)).clip(1)
    return FrameSample(
        rows,
        labels[rows],
        weights,
        weights * per_frame[places[rows]],
        [table.features[at] for at in columns],
        np.concatenate(values),
        np.concatenate(points),
    )


def learn_rule(
    stored: Stored[FrameSample], labelled: Stored[LabelledRows], state: int, seed: int
) -> tuple[Conjunction, Holdout]:
    """Set test frames aside for one macrostate, and find its rule on the other frames.

    An angle's interval counts as one condition. A ligand's rule uses contacts, under 0.6 nm, unless
    longer distances do much better. Frames in trimmed microstates take no part.
    """
    sample, frames = stored.load(), labelled.load()
    used = frames.labels != GAP
    holdout = hold_out(frames.labels[used] == state, frames.families[used], frames.positions[used])
    seen = ~holdout.holds(frames.families[sample.rows], frames.positions[sample.rows])
    if not (members := sample.labels[seen] == state).any():
        return Conjunction([], 0.0, 0.0), holdout
    search = partial(
        best_rule,
        members=members,
        features=[one.name for one in sample.features],
        weights=sample.weights[seen],
        periodic={one.name: one.period for one in sample.features if one.period},
        seed=seed,
    )
    values = sample.values[seen]
    rule = search(as_contacts(values, sample.features))
    # Long distances can locate a ligand too, but its contacts are what a reader wants to know.
    if rule.f1 < 1 - _WORTH_LONG_DISTANCES and any(x.kind == "ligand" for x in sample.features):
        other = search(values)
        rule = other if other.f1 > rule.f1 + _WORTH_LONG_DISTANCES else rule
    return rule, holdout


def score_rules(
    table: FrameTable,
    columns: Ints,
    labelled: Stored[LabelledRows],
    learned: list[Stored[tuple[Conjunction, Holdout]]],
    share: int,
    shares: int,
) -> Ints:
    """For each rule, count the hits, matches, members and set-aside frames in a share of rows."""
    frames, tallies = labelled.load(), np.zeros((len(learned), 4), np.int64)
    first, last = len(frames.labels) * np.array([share, share + 1]) // shares
    rows = first + np.flatnonzero(frames.labels[first:last] != GAP)
    for chunk in in_chunks(table, rows):
        own, rows, values = rows[: len(chunk)], rows[len(chunk) :], chunk[:, columns]
        for state, (rule, holdout) in enumerate(one.load() for one in learned):
            unseen = holdout.holds(frames.families[own], frames.positions[own])
            matches, members = rule.holds(values) & unseen, (frames.labels[own] == state) & unseen
            tallies[state] += np.sum([matches & members, matches, members, unseen], axis=1)
    return tallies


def _scored(
    rule: Conjunction, holdout: Holdout, hits: int, matches: int, members: int, unseen: int
) -> MacrostateRule:
    scores = (hits / max(matches, 1), hits / members) if members else (np.nan, np.nan)
    # A spreadsheet would take a rule that starts with a minus sign for a formula.
    text = " and ".join(f"({one})" if str(one)[0] == "-" else str(one) for one in rule.conditions)
    return MacrostateRule(text, *scores, members / max(unseen, 1), members, holdout.block)


def set_apart(
    stored: Stored[FrameSample], reweighted: bool
) -> tuple[list[list[Contrast]], FreeEnergyMap]:
    """Return each macrostate's most telling features, and the map."""
    sample = stored.load()
    features, periods = sample.features, [one.period for one in sample.features]
    if len(features) == 2:
        points = sample.values.astype(float)
        axes = [one.name + f" ({one.unit})" * bool(one.unit) for one in features]
    else:
        points = np.pad(sample.points, ((0, 0), (0, 1)))[:, :2]
        axes, periods = ["tICA component 1", "tICA component 2"], [None, None]
    weights = sample.populations if reweighted else sample.weights
    return (
        contrasts(sample.values, features, sample.labels, sample.weights, _CONTRASTS),
        free_energy_map(points, sample.labels, weights, axes, periods),
    )


def _ensemble_stage(
    settings: LumpSettings, sample: FrameSample, timeline: Timeline, runner: Runner
) -> list[Ensemble]:
    paths, chosen, places = list(named(settings.data.coordinates).values()), [], []
    for state in range(min(int(sample.labels.max()) + 1, _MOST_ENSEMBLES)):
        own, random = sample.labels == state, stream(settings.seed, "ensemble", state)
        rows = sample.rows[own][choose_members(sample.points[own], sample.populations[own], random)]
        chosen.append(rows.tolist())
        places.append([(paths[f], int(at)) for f, at in zip(*timeline.locate(rows), strict=True)])
    bounds = sorted({len(places) * at // _ENSEMBLE_TASKS for at in range(_ENSEMBLE_TASKS + 1)})
    keys = settings.md.model_dump(include={"selection", "ligand", "periodic"})
    assert settings.data.topology
    tasks = {
        str(a): partial(pdb_ensembles, settings.data.topology, places[0][0], places[a:b], **keys)
        for a, b in pairwise(bounds)
    }
    texts = (text for one in runner.map("structures", tasks) for text in one.read())
    return [
        Ensemble(rows, np.frombuffer(zlib.compress(text.encode(), 1), np.uint8))
        for rows, text in zip(chosen, texts, strict=True)
    ]
