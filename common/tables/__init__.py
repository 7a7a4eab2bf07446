"""Every reader of tables. Each reads its file once, from start to end, so that pipes work.

Every line is data, a header, a title, a comment, empty, or an error that gives its number. Where
a file has two plausible readings, the reader refuses it and says what decides.

`layout` tells the lines of a text file apart for all the others. `rows` reads small tables of
text, `grids` reads rows of numbers, and `formats` opens labelled tables of any size.
"""

from .columns import find_columns, name_key
from .layout import Row
from .rows import TextTable, read_rows, read_table

__all__ = ["Row", "TextTable", "find_columns", "name_key", "read_rows", "read_table"]
