"""Logic circuits on bit-sliced examples.

Encoding
    Turns feature values into bits.
Networks
    Gates that read those bits.
Committee
    Networks, their encoding and their names: scores raw rows.
feature_usage, rules, intercepts
    What a committee reads, and what it does with it.
"""

from .committee import Committee
from .encoding import Encoding
from .networks import Networks
from .readable import Rule, intercepts, rules
from .usage import Usage, feature_usage

__all__ = [
    "Committee",
    "Encoding",
    "Networks",
    "Rule",
    "Usage",
    "feature_usage",
    "intercepts",
    "rules",
]
