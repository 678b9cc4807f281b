"""The frame of every page: one HTML file that opens offline."""

import html
import math
import os
from datetime import datetime
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from spanwise.io.atomic import replacing

#: A Plotly figure as plain data. Plotly's own classes would take longer to import than the page takes to write.
Figure = dict[str, Any]

#: Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c8c8c")
SHADES = [[0, "#f7f9fb"], [0.5, "#56b4e9"], [1, "#003a5d"]]


def write_page(path: str | os.PathLike[str], template: str, **context: Any) -> None:
    """Render a template that extends ``page.html``. All text is escaped."""
    from importlib.metadata import version

    plotly = (files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")
    page = page_templates().get_template(template).render(plotly=plotly, version=version("spanwise"), **context)
    with replacing(path) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="replace")


def figure(traces: list[dict[str, Any]], height: int, **layout: Any) -> Figure:
    """A figure in the pages' style. Pass users' text through `plain`."""
    style = {
        "height": height,
        "margin": {"l": 60, "r": 16, "t": 36, "b": 48},
        "font": {"family": "system-ui, sans-serif", "size": 13, "color": "#1c2733"},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "colorway": COLOURS,
        "template": {
            "layout": {
                axis: {"automargin": True, "gridcolor": "#e6eaee", "zeroline": False} for axis in ("xaxis", "yaxis")
            }
        },
    }
    return {"data": traces, "layout": style | layout}


def plain(text: object) -> str:
    """Text for a figure. Plotly would otherwise act on tags in it, links included."""
    return html.escape(str(text), quote=False)


def numbers(values: Any, digits: int = 4) -> list[Any]:
    """An array as nested lists for a figure, rounded to significant digits, with null where not finite."""
    values = np.asarray(values, float)
    if values.ndim > 1:
        return [numbers(row, digits) for row in values]
    return [float(f"{value:.{digits}g}") if math.isfinite(value) else None for value in values.tolist()]


def is_simulated(table: pd.DataFrame) -> bool:
    return "origin" in table and bool((table["origin"] == "simulated").any())


def _cell(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_cell, value))
    if pd.isna(value):
        return ""
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S %Z}".strip()
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) > 1 else f"{value:.2f}"
    return str(value)


@cache
def page_templates() -> Any:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    templates = Environment(
        loader=PackageLoader("spanwise.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    templates.filters["cell"] = _cell
    return templates
