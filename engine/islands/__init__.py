"""The learner of Chapman et al. 2017: genomes of Markov networks evolving on islands.

Only the settings are imported here, so that reading a job file does not load numba.

evolve.evolve_committee
    Evolves a committee on a table in memory.
training.train
    Trains several treatments in stages, in memory or over ranks.
island.Island
    One population, which can be advanced, saved, restored and visited by migrants.
"""

from ..driver import Migration
from .settings import Evolution

__all__ = ["Evolution", "Migration"]
