import base64
import csv
import io
import re
from functools import partial
from xml.etree import ElementTree

import numpy as np

from skerry.common.outputs import Outputs
from skerry.engine.runtime import Runner
from skerry.jobs.contract import Listing, Page, Plot, Section
from skerry.jobs.report.cells import write_csv
from skerry.jobs.report.outputs import write_report

NAME = r'<script>"a" & $\frac$</script>'


def read_back(table):
    file = io.StringIO(newline="")
    write_csv(file, table)
    return list(csv.reader(io.StringIO(file.getvalue(), newline="")))


def test_a_spreadsheet_gets_text_and_numbers_but_no_formula():
    formulas = ["=1+1", "@SUM(A1)", "+A1", "-2+3", " =x", "\t=x"]
    harmless = ["-1", "+1.5e3", "-", "a=b", 'say "a,b"', "two\nlines"]
    rows = read_back({"=name": formulas + harmless})
    assert [row[0] for row in rows] == [f"'{text}" for text in ["=name", *formulas]] + harmless


def test_floats_are_rounded_and_gaps_are_empty():
    table = {
        "a": [0.1 + 0.2, None, -0.0],
        "b": np.float32([0.1, np.nan, 2]),
        "c": [True, 2**60, -1],
    }
    assert read_back(table)[1:] == [["0.3", "0.1", "1"], ["", "", str(2**60)], ["0", "2", "-1"]]


def bars(name, figure):
    axes = figure.subplots()
    axes.bar([name], [1000], bottom=1)
    axes.set_yscale("log")


def test_names_stay_text_in_the_page_and_its_figures(tmp_path):
    plot = Plot(f"../{NAME}", NAME, partial(bars, NAME))
    page = Page(NAME, [NAME], [Section(NAME, [NAME, Listing(NAME), {NAME: [NAME]}, plot])])
    write_report(page, Outputs("a page", folder=tmp_path), Runner(tmp_path), "svg")
    html = (tmp_path / "report.html").read_text()
    assert "<script" not in html
    assert html.count("&lt;script&gt;") == 11
    (source,) = re.findall(r'src="([^"]*)"', html)
    image = base64.b64decode(source.removeprefix("data:image/svg+xml;base64,"))
    assert {NAME, "100"} <= set(ElementTree.fromstring(image).itertext())
    assert [path.read_bytes() for path in (tmp_path / "figures").iterdir()] == [image]
