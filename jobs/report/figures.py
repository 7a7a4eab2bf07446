"""Drawing a job's figures into files."""

import warnings
from pathlib import Path
from typing import Any

from ...common.outputs import Outputs
from ..contract import Plot
from .style import STYLE

_NO_DATES: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_MOST_RANGE_WITH_MINOR_TICKS = 100  # Beyond it, the decades' own ticks say enough.
_MOST_RANGE_WITH_ALL_TICKS = 6  # Beyond it, the labels of 3 and 4 would run together.
_MOST_TICKS = 6


def draw(plot: Plot, paths: list[Path], outputs: Outputs, made_from: str = "") -> None:
    """Save `plot` at each path, as the file type of its suffix."""
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The viewer's fonts set SVG text.
        figure = Figure(figsize=plot.size, layout="constrained")
        plot.draw(figure)
        for axes in figure.axes:
            axes.spines[:].set_in_layout(False)  # Slow to measure, and within the labels anyway.
            for axis in (axes.xaxis, axes.yaxis):
                _tidy_log_axis(axis)
                _fix_ticks(axis)
        if engine := figure.get_layout_engine():  # Left to `savefig`, it costs a second drawing.
            engine.execute(figure)
            figure.set_layout_engine(None)
        for path in paths:
            kind = path.suffix[1:]
            with outputs.written(path, made_from) as aside:
                figure.savefig(aside, format=kind, metadata=_NO_DATES.get(kind))


def _fix_ticks(axis: Any) -> None:
    """Choose the ticks once. Matplotlib would do so six times, and also make some out of view."""
    from matplotlib.ticker import AutoLocator, FixedLocator, LogLocator, MaxNLocator

    major, minor = axis.get_major_locator(), axis.get_minor_locator()
    if isinstance(major, AutoLocator) and len(major()) > _MOST_TICKS + 2:
        major.set_params(nbins=_MOST_TICKS)  # Leaves room, since the layout may narrow the panel.
    low, high = sorted(axis.get_view_interval())
    slack = 1e-9 * (low if axis.get_scale() == "log" else high - low)
    for locator, replace in ((major, axis.set_major_locator), (minor, axis.set_minor_locator)):
        if isinstance(locator, MaxNLocator | LogLocator):
            replace(FixedLocator([x for x in locator() if low - slack <= x <= high + slack]))


def _tidy_log_axis(axis: Any) -> None:
    """Label a log axis with plain numbers. Mathtext is off, so that a name may hold a dollar."""
    from matplotlib.ticker import LogFormatter, LogLocator

    class Plain(LogFormatter):
        def __call__(self, x: float, pos: int | None = None) -> str:
            return super().__call__(x, pos) and f"{x:g}"

    if isinstance(axis.get_minor_formatter(), LogFormatter):
        axis.set_minor_formatter(Plain())
    if isinstance(axis.get_major_formatter(), LogFormatter):
        axis.set_major_formatter(Plain())
        low, high = sorted(axis.get_view_interval())
        if high > _MOST_RANGE_WITH_MINOR_TICKS * low:
            axis.minorticks_off()
        elif high > _MOST_RANGE_WITH_ALL_TICKS * low and len(axis.get_minorticklocs()):
            axis.set_minor_locator(LogLocator(subs=(2, 5)))
            if isinstance(axis.get_minor_formatter(), Plain):
                axis.set_minor_formatter("{x:g}")
