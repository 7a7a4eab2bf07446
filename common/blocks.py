"""The base of every block of settings."""

from typing import Any, ClassVar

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

    #: The keys that release 0.1.0 had, in order. Set it if that release's checkpoints hash this
    #: block.
    first_keys: ClassVar[tuple[str, ...] | None] = None

    def digested_keys(self) -> dict[str, Any]:
        """Return the keys that identify a task. Later keys count only if they are not defaults."""
        values, fields = dict(self), type(self).model_fields
        first = {name: values.pop(name) for name in self.first_keys or fields}
        return first | {name: one for name, one in values.items() if one != fields[name].default}
