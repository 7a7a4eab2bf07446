"""The classify job's keys."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from ...common.blocks import Block
from ..circuits.settings import CIRCUITS_AS_RELEASED, CircuitSettings
from ..settings import InputPath, as_list

Names = Annotated[list[str], BeforeValidator(as_list)]


class Data(Block):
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
        "when the default learner chooses its size. It is not a feature.",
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

    data: Data = Field(description="The tables.")


SETTINGS = ClassifySettings
AS_RELEASED = CIRCUITS_AS_RELEASED
EXAMPLE = {"data": {"train": "train.csv", "test": "test.csv", "label": "outcome"}}
