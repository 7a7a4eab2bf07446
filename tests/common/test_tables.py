import pytest

from skerry.common.errors import InputError
from skerry.common.tables import read_rows, read_table
from skerry.common.tables.grids import read_grid

CLEAN = "id,class,size\n1abc,all alpha,3\n2xyz,,4\n"


def saved(tmp_path, text):
    path = tmp_path / "table.csv"
    path.write_bytes(text.encode())
    return path


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n") + ",,,\n",
        CLEAN.replace("\n", "\n\n  \n"),
        CLEAN.replace("id,class", "ID ,Class"),
        "\ufeff" + CLEAN,
        "sep=,\n" + CLEAN,
        "My chains,,\n,,\n" + CLEAN,
        "# made by a script, at noon\n" + CLEAN,
        '"id" "class" "size"\n"1" "1abc" "all alpha" 3\n"2" "2xyz" "" 4\n',
        'id class size\n1abc   "all alpha" 3\n2xyz "" 4\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    table = read_table(saved(tmp_path, text))
    assert table.column("id") == ["1abc", "2xyz"]
    assert table.column("class") == ["all alpha", ""]


def test_decimal_commas_do_not_split_cells(tmp_path):
    grid = read_grid(saved(tmp_path, "1,5;2,25\n3,5;4,75\n"))
    assert grid.table().tolist() == [[1.5, 2.25], [3.5, 4.75]]


@pytest.mark.parametrize(
    "text", ["1abc\n\n2xyz\n", '"1abc",,\n,,\n"2xyz",,\n', "1abc;\r\n\r\n2xyz;"]
)
def test_a_single_column_keeps_every_row_and_its_line(tmp_path, text):
    assert read_rows(saved(tmp_path, text)) == [(1, ["1abc"]), (3, ["2xyz"])]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n\n", "is empty"),
        ("a,b\n1,2\n", "no column named 'id'; its columns are a, b"),
        ("ID,Id\n1,2\n", "2 columns named 'id'"),
        ("id,b\n1,2\n1,2\n1,2,3\n", "line 4: 3 cells"),
        ('id,b\n1,"x\n2,y\n', "line 2: a cell opens with a quote"),
        ('id,b\n1,"x\n2,y\n3,z"\n', "line 2: a cell opens with a quote"),
    ],
)
def test_bad_tables_name_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(tmp_path, text)).column("id")


@pytest.mark.parametrize("text", ["1,234", "1.234,5", "ten"])
def test_doubtful_numbers_are_refused(tmp_path, text):
    with pytest.raises(InputError, match=f"line 2: '{text}'"):
        read_grid(saved(tmp_path, f"1;2\n3;{text}\n"))
