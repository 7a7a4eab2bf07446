"""Writing a run's tables, figures and page."""

from __future__ import annotations

import base64
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ...common.files import await_file
from ...common.names import file_name
from ...common.outputs import Outputs
from ...engine.runtime import Runner
from ..contract import Listing, Page, Plot, Table
from .cells import rounded, save_csv
from .figures import draw

_ROWS_SHOWN = 40


def table_path(folder: Path, name: str) -> Path:
    """Return where the table `name` goes."""
    return folder / "tables" / f"{file_name(name)}.csv"


def report_paths(page: Page, folder: Path, file_types: Sequence[str]) -> list[Path]:
    """Return where a page and its figures go."""
    figures = (_figure(folder, plot, kind) for plot in _plots(page) for kind in file_types)
    return [folder / "report.html", *figures]


def write_tables(tables: Mapping[str, Table], outputs: Outputs) -> None:
    """Write ``tables/`` in the folder of `outputs`."""
    assert outputs.folder is not None
    paths = [table_path(outputs.folder, name) for name in tables]
    outputs.check(paths)
    for path, table in zip(paths, tables.values(), strict=True):
        save_csv(path, table, outputs)


def write_report(page: Page, outputs: Outputs, runner: Runner, file_type: str) -> None:
    """Draw ``figures/`` over the ranks, as SVG and as `file_type`; then write ``report.html``."""
    import jinja2

    folder, kinds = outputs.folder, sorted({"svg", file_type})
    assert folder is not None
    outputs.check(report_paths(page, folder, kinds))
    checked = replace(outputs, inputs=())  # Or the list of inputs would be sent with each task.
    runner.each(
        "figures",
        (
            partial(draw, plot, [_figure(folder, plot, kind) for kind in kinds], checked)
            for plot in _plots(page)
        ),
    )
    source = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    html = jinja2.Template(source, autoescape=True, trim_blocks=True).render(
        page=page,
        sections=[(s.title, [_shown(block, folder) for block in s.blocks]) for s in page.sections],
        tables=sorted(path.name for path in (folder / "tables").glob("*.csv")),
    )
    with outputs.written(folder / "report.html") as aside:
        aside.write_text(html, encoding="utf-8")


def _plots(page: Page) -> list[Plot]:
    return [b for section in page.sections for b in section.blocks if isinstance(b, Plot)]


def _figure(folder: Path, plot: Plot, file_type: str) -> Path:
    return folder / "figures" / f"{file_name(plot.name)}.{file_type}"


def _shown(block: str | Listing | Table | Plot, folder: Path) -> dict[str, Any]:
    if isinstance(block, str):
        return {"paragraph": block}
    if isinstance(block, Listing):
        return {"listing": block.text}
    if isinstance(block, Plot):
        path = _figure(folder, block, "svg")
        await_file(path)
        image = base64.b64encode(path.read_bytes()).decode()
        return {"image": image, "caption": block.caption, "file": path.name, "size": block.size}
    columns = list(block.values())
    shown = [[_cell(value) for value in column[:_ROWS_SHOWN]] for column in columns]
    return {
        "header": [
            (name, not any(isinstance(value, str) for value in column[:_ROWS_SHOWN]))
            for name, column in block.items()
        ],
        "rows": list(zip(*shown, strict=True)),
        "hidden": max((len(column) - _ROWS_SHOWN for column in columns), default=0),
    }


def _cell(value: Any) -> str:
    text = rounded(value, 4)
    return f"{value:.0f}" if not isinstance(value, str) and "e+" in text else text
