"""The base of every block of settings."""

from pydantic import BaseModel, ConfigDict


class Block(BaseModel):
    """A block of keys in a job file. Give each field a description: the manual is made of them."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,
    )
