"""The classify job's keys."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from ...common.blocks import Block
from ..circuits.settings import CIRCUITS_AS_RELEASED, CircuitSettings
from ..settings import InputPath, as_list

Names = Annotated[list[str], BeforeValidator(as_list)]


class TableData(Block):
    """The tables, and what their columns are for."""

    first_keys = ("train", "test", "label", "ignore", "categorical", "group")

    train: InputPath = Field(
        description="The table to learn from: CSV, TSV, SVMlight, NPZ or HDF5."
    )
    test: InputPath | None = Field(None, description="A labelled table to score the committee on.")
    label: str = Field(
        "y", description="The column, or array, that holds the classes. SVMlight needs none."
    )
    ignore: Names = Field([], description="Columns to leave out, such as identifiers.")
    categorical: Names = Field(
        [],
        description="Columns to take as categories exactly as they are written, even if they "
        "hold numbers or differ only in letter case. Columns of text are categories anyway. Name "
        "the label here if its classes look like measurements.",
    )
    group: str | None = Field(
        None,
        description="A column, such as patient, whose rows are alike. They are held out together "
        "in cross-validation, and when the default learner chooses its size. It is not a feature.",
    )
    weight: str | None = Field(
        None,
        description="A column of the training table that says how much each row counts. Rows of "
        "weight 0 are left out. It is not a feature.",
    )
    class_weights: Literal["balanced"] | dict[str, float] | None = Field(
        None,
        description="How much each class counts, such as {ill: 5}. With balanced, all classes "
        "count the same in total. Probabilities are then those of such a population.",
    )
    numeric: Names = Field(
        [], description="Columns to keep as numbers, even if they look like row numbers."
    )
    log10: Names = Field(
        [], description="Columns, such as E-values, to read as their logarithms to base 10."
    )
    header: bool | None = Field(
        None,
        description="Whether text tables have a row of column names. With false, the columns are "
        "V1, V2 and so on. By default one is expected, and the run asks if it looks like data.",
    )


class ClassifySettings(CircuitSettings):
    """Evolved circuits that tell the classes of a table's rows."""

    data: TableData = Field(description="The tables.")
    folds: int | None = Field(
        None,
        ge=0,
        le=100,
        description="The number of folds for cross-validation; 0 turns it off. If it is not set, "
        "the default learner uses 5 if there is no test table.",
    )

    @model_validator(mode="after")
    def _folds_and_weights_hold(self) -> Self:
        if self.folds == 1:
            raise ValueError("folds must be at least 2, or 0 for none")
        if self.folds and self.pooled_files():
            raise ValueError(
                "folds cannot go with pool.runs, which may have seen the held-out rows"
            )
        if self.preset and (self.data.weight or self.data.class_weights):
            raise ValueError("weights need the default learner: leave out `preset: paper`")
        return self


SETTINGS = ClassifySettings
AS_RELEASED = CIRCUITS_AS_RELEASED | {"folds": 0}
EXAMPLE = {"data": {"train": "train.csv", "test": "test.csv", "label": "outcome"}}
