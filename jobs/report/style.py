"""How every figure looks."""

from typing import Any

#: Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000", "#999999")

STYLE: dict[str, Any] = {
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "axes.titley": 1.0,  # Else every layout pass searches for the title's place.
    "font.sans-serif": ["DejaVu Sans", "Arial"],  # SVG repeats this list for every label.
    "font.size": 9,
    "image.cmap": "viridis",
    "image.interpolation": "none",
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
    "savefig.format": "svg",  # Then the layout measures text as SVG does, and needs no pixels.
    "svg.fonttype": "none",
    "svg.hashsalt": "skerry",
    "text.hinting": "none",  # Hinted small text measures narrower than SVG viewers draw it.
    "text.parse_math": False,
}


def shortened(name: str, most: int = 44) -> str:
    """Cut a user's name to a length that leaves room for the chart."""
    return name if len(name) <= most else f"{name[: most - 1]}…"
