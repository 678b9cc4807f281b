"""Vector figures fit for a paper."""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from spanwise.io.atomic import replacing
from spanwise.report.page import COLOURS


@contextmanager
def print_style() -> Iterator[None]:
    """Draw and save figures inside this."""
    with rc_context(
        {
            "axes.prop_cycle": cycler(color=COLOURS * 2) + cycler(marker=list("osD^vP*X" + "XosD^vP*")),
            "axes.spines.top": False,
            "axes.spines.right": False,
            "figure.constrained_layout.use": True,
            "font.size": 9,
            "lines.markersize": 4,
            "pdf.fonttype": 42,
            "svg.hashsalt": "spanwise",
            # A label with two dollar signs is still only a label.
            "text.parse_math": False,
        }
    ):
        yield


def save_vector(figure: Figure, stem: Path) -> str:
    """Write the figure as SVG and PDF, and give the SVG as an address that a page can embed."""
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    with replacing(f"{stem}.svg") as temporary:
        temporary.write_bytes(svg.getvalue())
    with replacing(f"{stem}.pdf") as temporary:
        figure.savefig(temporary, metadata={"CreationDate": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
