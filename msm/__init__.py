"""Sparse Markov state models, and the lumping methods of Bowman, Meng and Huang (2013).

>>> from skerry import msm
>>> model = msm.estimate([0, 1, 0, 1, 2, 3, 2, 3, 3, 0], lag=1)
>>> lumping = msm.lump(model, "pcca", 2)
>>> round(msm.log_evidence(model, lumping), 3)
-13.892

Names are imported on first use, so that reading a job file loads neither scipy nor numba.
"""

from importlib import import_module
from typing import Any

_INDEX = {
    "files": "read_trajectories read_counts read_lumping",
    "trajectories": "Trajectories",
    "estimation.counts": "Counts count_transitions as_counts",
    "estimation.model": "MarkovModel estimate",
    "lumping": "Lumping MergeTree",
    "methods": "METHODS Method lump",
    "methods.bace": "Bace",
    "methods.evolved": "Evolved",
    "methods.hneg": "Hneg",
    "methods.mpp": "Mpp",
    "methods.pcca": "Pcca",
    "methods.pcca_plus": "PccaPlus crispness",
    "methods.refined": "Refined",
    "methods.sizes": "size_by_slow_processes size_by_hneg size_by_eigenvalue_gap "
    "size_by_bace_jump size_by_bace_threshold size_by_q_min",
    "evaluation.evidence": "Priors log_evidence",
    "evaluation.comparison": "compare overlap mutual_information",
    "evaluation.bootstrap": "cut_blocks replicate",
    "evaluation.keeping": "SlowTest slow_test",
    "kinetics.processes": "Processes slow_processes",
    "evaluation.ranking": "rank",
    "evaluation.intervals": "Estimate",
    "kinetics.lags": "level_lag",
    "kinetics.fitting": "macro_kinetics",
    "kinetics.summary": "MacroKinetics",
    "kinetics.projection": "Projection",
    "kinetics.pathways": "ReactiveFlux reactive_flux",
    "kinetics.macro_model": "MacroModel macro_model timescales implied_timescales "
    "chapman_kolmogorov",
}
_MODULE_OF = {name: module for module, names in _INDEX.items() for name in names.split()}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULE_OF[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
