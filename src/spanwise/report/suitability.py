"""The page that says whether a source suits a bridge."""

import os

from spanwise.methods.neural.suitability import Suitability
from spanwise.report.page import COLOURS, figure, numbers, write_page

_COLOURS = {"source": COLOURS[0], "source, augmented": "#b9c3cc", "your bridge": COLOURS[1]}


def write_suitability(path: str | os.PathLike[str], suitability: Suitability) -> None:
    """Write one offline HTML file: the verdict, the embedding, the distances and the weather."""
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "x": numbers(points["x"]),
            "y": numbers(points["y"]),
            "marker": {"color": _COLOURS[str(name)], "size": 6, "opacity": 0.7},
            "hoverinfo": "name",
        }
        for name, points in suitability.points.groupby("set", sort=False)
    ]
    axes = {"xaxis": {"title": {"text": "first component"}}, "yaxis": {"title": {"text": "second component"}}}
    distances = suitability.distances.assign(
        sliced_wasserstein=suitability.distances["sliced_wasserstein"].map("{:.2g}".format)
    )
    write_page(
        path,
        "suitability.html",
        simulated=suitability.simulated,
        suitability=suitability,
        embedding=figure(traces, 460, **axes),
        distances=distances.set_axis(
            ["features of the", "proxy A-distance", "sliced Wasserstein", "in your spreads", "your effective rank"],
            axis=1,
        ),
        conditions=suitability.conditions.rename(columns=lambda name: name.replace("_", ", ")),
    )
