"""Models that fit on a page: a few weighted rules, evolved as whole sets.

shorten, ShortModel
    Evolve short models that a full committee teaches.
python_source
    A short model as a function that needs no Skerry.
best_rule, Conjunction, Condition
    The single rule that best describes some rows.
"""

from ..circuits.trained import ShortModel
from .conjunction import Condition, Conjunction, best_rule
from .export import python_source
from .training import shorten

__all__ = ["Condition", "Conjunction", "ShortModel", "best_rule", "python_source", "shorten"]
