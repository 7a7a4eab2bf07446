"""The sections of the report that compare the methods by the paper's measures."""

from functools import partial

import numpy as np

from ..contract import Plot
from . import figures, kinetics_figures
from .comparison_tables import correlations
from .figures import Series, series_of, title_of
from .layout import WIDTH, Content, centre_name, centres, present, strip
from .results import LumpResults

_PROCESSES_DRAWN = 4


def evidence(results: LumpResults) -> Content:
    """The evidence of each method under each prior."""
    variants = {
        "Dirichlet prior": "log_evidence_dirichlet",
        "Reversible prior": "log_evidence_reversible",
        "Weak emission prior (0.01)": "log_evidence_weak_emissions",
    }
    panels = {
        f"Log evidence (nats)\n{label}": centres(results, name) for label, name in variants.items()
    }
    ranks = {}
    for label, name in variants.items():
        values = np.nan_to_num(results.measure(name)[0], nan=-np.inf).round(6)
        ranks[label] = [title_of(results.methods[i]) for i in np.argsort(-values, kind="stable")]
    caption = (
        f"The log evidence under three priors: {centre_name(results)}. The intervals are wide "
        "because all methods rise and fall together from one replicate to the next. To compare "
        "two methods, use their paired difference in bayes_factors.csv."
    )
    draw = partial(figures.draw_intervals, series_of(results.methods), panels)
    return [
        Plot("evidence", caption, draw, strip(results, 1.4)),
        "The table ranks the methods by their evidence on the full data, under each prior. This "
        f"job uses the {results.chain_prior.replace('dirichlet', 'Dirichlet')} prior. The "
        "reversible prior is approximate unless the data are one trajectory.",
        {"rank": range(1, len(results.methods) + 1)} | ranks,
    ]


def similarity(results: LumpResults) -> Content:
    """How much the lumpings agree."""
    if len(results.methods) < 2:
        return []
    series, matching = series_of(results.methods), results.matching.replace("_", " ")
    overlap = {"Overlap": centres(results, f"overlap_{results.matching}")[0]}
    information = {
        "Mutual information (nats)": centres(results, "mutual_information")[0],
        "Mutual information / joint entropy": centres(results, "normalised_mutual_information")[0],
    }
    return [
        Plot(
            "overlap",
            f"The population that two lumpings put in matching macrostates ({matching} matching).",
            partial(figures.draw_matrices, series, overlap),
            (4.2, 3.9),
        ),
        Plot(
            "mutual_information",
            "Mutual information between lumpings. On the left, the diagonal is each one's entropy.",
            partial(figures.draw_matrices, series, information),
            (WIDTH, 4.0),
        ),
    ]


def properties(results: LumpResults) -> Content:
    """Entropy and metastability, and how they go with the evidence."""
    series = series_of(results.methods)
    labels = {
        "entropy": "Entropy of the populations (nats)",
        "metastability": "Metastability (trace of T)",
    }
    panels = {label: centres(results, name) for name, label in labels.items()}
    points = {label: centres[0] for label, centres in panels.items()}
    evidence = centres(results, "log_evidence")[0]
    return [
        Plot(
            "metastability",
            f"Entropy and metastability: {centre_name(results)}.",
            partial(figures.draw_intervals, series, panels),
            strip(results),
        ),
        Plot(
            "evidence_correlates",
            "The log evidence against entropy and metastability. The table below gives Pearson's "
            "correlation across the methods, on the full data and over the replicates.",
            partial(figures.draw_against_evidence, series, evidence, points),
            (WIDTH, 3),
        ),
        correlations(results),
        Plot(
            "populations",
            "The macrostates' populations on the full data. A steep fall means many rare states.",
            partial(
                figures.draw_populations,
                present(results),
                [flows.sum(axis=1) for flows in results.full.flows[results.size_index].values()],
            ),
            (WIDTH, 3),
        ),
    ]


def timescales(results: LumpResults) -> Content:
    """The timescales and fluxes of each lumping's summed flows."""
    time, unit = results.frame_time, results.time_unit
    blocks: Content = []
    processes = int(np.isfinite(results.measure("flux")[0]).any(axis=0).sum())
    if not processes:
        return blocks
    if len(results.kinetics) > 1:
        series = [Series("Microstates", "0.45", "."), *present(results)]
        lags = time * np.array([at.lag for at in results.kinetics])
        scales = np.array(
            [[at.microstate_timescales, *at.timescales.values()] for at in results.kinetics]
        )
        slowest = time * scales[..., : min(processes, _PROCESSES_DRAWN)]
        draw = partial(kinetics_figures.draw_timescales, series, lags, slowest, unit)
        caption = (
            "The slowest implied timescales against the lag; timescales.csv has up to ten. They "
            "are level if a model is Markovian, and lumping shortens them. A curve has a gap where "
            "the microstates of its process are no longer connected at that lag."
        )
        blocks.append(Plot("timescales", caption, draw, (WIDTH, 2.8)))
    draw = partial(
        kinetics_figures.draw_fluxes, series_of(results.methods), centres(results, "flux")
    )
    caption = (
        f"The equilibrium flux of each process: {centre_name(results)}. A low flux means that "
        "the process moves little population, and may be poorly sampled."
    )
    blocks.append(Plot("flux", caption, draw, (WIDTH, 3.2)))
    return blocks
