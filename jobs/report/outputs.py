"""Writing a run's tables, figures and page."""

from __future__ import annotations

import base64
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ...common.files import written_aside
from ...common.names import file_name
from ...engine.runtime import Runner
from ..contract import Listing, Page, Plot, Table
from .cells import rounded, save_csv
from .figures import draw

_ROWS_SHOWN = 40


def write_tables(tables: Mapping[str, Table], folder: Path) -> None:
    """Write ``tables/`` in `folder`."""
    for name, table in tables.items():
        save_csv(folder / "tables" / f"{file_name(name)}.csv", table)


def write_report(page: Page, folder: Path, runner: Runner, file_type: str) -> None:
    """Draw ``figures/`` over the ranks, as SVG and as `file_type`; then write ``report.html``."""
    import jinja2

    plots = [b for section in page.sections for b in section.blocks if isinstance(b, Plot)]
    kinds = sorted({"svg", file_type})
    runner.each(
        "figures",
        (partial(draw, plot, [_figure(folder, plot, kind) for kind in kinds]) for plot in plots),
    )
    source = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    html = jinja2.Template(source, autoescape=True, trim_blocks=True).render(
        page=page,
        sections=[(s.title, [_shown(block, folder) for block in s.blocks]) for s in page.sections],
        tables=sorted(path.name for path in (folder / "tables").glob("*.csv")),
    )
    with written_aside(folder / "report.html") as aside:
        aside.write_text(html, encoding="utf-8")


def _figure(folder: Path, plot: Plot, file_type: str) -> Path:
    return folder / "figures" / f"{file_name(plot.name)}.{file_type}"


def _shown(block: str | Listing | Table | Plot, folder: Path) -> dict[str, Any]:
    if isinstance(block, str):
        return {"paragraph": block}
    if isinstance(block, Listing):
        return {"listing": block.text}
    if isinstance(block, Plot):
        path = _figure(folder, block, "svg")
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
