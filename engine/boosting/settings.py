"""The default learner's parameters."""

from pydantic import Field

from ...common.blocks import Block

USUAL_ISLANDS = 8
MOST_RULES = 100  # For each class, in a short model.


class Boosting(Block):
    """The default learner. It finds its own size on held-out rows, so it needs no tuning."""

    islands: int | None = Field(
        None,
        ge=1,
        le=10_000,
        description="The number of independent learners, whose log-odds are averaged. The default "
        "is 8, or as few as 2 if there are many rows for each feature.",
    )
    population: int | None = Field(
        None,
        ge=1,
        description="How many candidate inputs are tried for one input of a gate. The best is "
        "kept: unlike the paper's learner, this one has no population of networks. "
        "The default is about three for each feature.",
    )
    updates: int = Field(
        4000,
        ge=1,
        description="The most gates that an island evolves for a class: here, an update adds one "
        "gate. It stops sooner once its held-out rows no longer gain.",
    )
    rate: float = Field(
        0.3, gt=0, le=1, description="The share of the remaining error that a gate corrects."
    )
