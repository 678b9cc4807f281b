"""The evidence for a finding: spectra against the baseline, and the sensors and bands that drove the answer."""

from dataclasses import dataclass
from functools import singledispatch
from typing import Any

import numpy as np

from spanwise.methods import Model
from spanwise.methods.explanation import Explanation
from spanwise.methods.windowed import WindowedModel
from spanwise.records import Records
from spanwise.report.page import COLOURS, SHADES, Figure, figure, numbers, plain

MOST_SPECTRA = 6
N_BANDS = 15


@dataclass(frozen=True)
class Exhibit:
    """A figure, with the sentence that says what it shows."""

    text: str
    figure: Figure


@singledispatch
def exhibits(model: Model, records: Records) -> list[Exhibit]:
    """The evidence of some records that share a finding. Each family of models registers its own."""
    return []


@exhibits.register
def _(model: WindowedModel, records: Records) -> list[Exhibit]:
    explanation = model.explain(records)
    if explanation is None:
        return []
    channels = np.arange(len(explanation.channels))
    drivers = []
    if explanation.drivers is not None and explanation.driver_frequencies_hz is not None:
        channels = np.argsort(-explanation.drivers.sum(axis=1))
        drivers.append(_drivers(explanation, explanation.drivers, explanation.driver_frequencies_hz))
    return [*drivers, _spectra(explanation, np.sort(channels[:MOST_SPECTRA]))]


def _drivers(explanation: Explanation, shares: np.ndarray, frequencies_hz: np.ndarray) -> Exhibit:
    names = [channel.name for channel in explanation.channels]
    by_sensor = shares.sum(axis=1)
    sensors = ", ".join(f"{names[each]} ({by_sensor[each]:.0%})" for each in np.argsort(-by_sensor)[:3])
    half_bin_hz = (frequencies_hz[1] - frequencies_hz[0]) / 2
    bands = np.array_split(np.arange(len(frequencies_hz)), min(N_BANDS, len(frequencies_hz)))
    strongest = sorted(bands, key=lambda bins: -shares[:, bins].sum())[:2]
    lows_hz, highs_hz = frequencies_hz - half_bin_hz, frequencies_hz + half_bin_hz
    ranges = " and ".join(
        f"{_hz(lows_hz[bins[0]])} to {_hz(highs_hz[bins[-1]])} Hz ({shares[:, bins].sum():.0%})" for bins in strongest
    )
    heatmap = {
        "type": "heatmap",
        "x": numbers(frequencies_hz),
        "z": numbers(100 * shares, 2),
        "zmin": 0,
        "colorscale": SHADES,
        "colorbar": {"title": {"text": "share (%)"}, "thickness": 12},
        "hovertemplate": "%{x} Hz: %{z}%<extra></extra>",
    }
    rows = {"tickvals": list(range(len(names))), "ticktext": [plain(name) for name in names], "autorange": "reversed"}
    return Exhibit(
        f"The evidence for {explanation.question} came most from {sensors}, and from {ranges}.",
        figure([heatmap], 150 + 17 * len(names), xaxis={"title": {"text": "frequency (Hz)"}}, yaxis=rows),
    )


def _spectra(explanation: Explanation, channels: np.ndarray) -> Exhibit:
    n_columns = min(2, len(channels))
    n_rows = -(-len(channels) // n_columns)
    traces: list[dict[str, Any]] = []
    axes: dict[str, Any] = {}
    for place, index in enumerate(channels):
        number, channel = str(place + 1) * (place > 0), explanation.channels[index]
        for name, spectra, colour in (
            (explanation.baseline_name, explanation.baseline_spectra, COLOURS[-1]),
            ("these records", explanation.spectra, COLOURS[0]),
        ):
            traces.append(
                {
                    "x": numbers(explanation.frequencies_hz),
                    "y": numbers(10 * np.log10(spectra[index] + 1e-38)),
                    "xaxis": f"x{number}",
                    "yaxis": f"y{number}",
                    "name": name,
                    "legendgroup": name,
                    "showlegend": place == 0,
                    "mode": "lines",
                    "line": {"color": colour, "width": 1.3},
                }
            )
        unit = f"({channel.unit})²/Hz" if channel.unit else "unit²/Hz"
        axes[f"xaxis{number}"] = {"title": {"text": "frequency (Hz)" * (place >= len(channels) - n_columns)}}
        axes[f"yaxis{number}"] = {"title": {"text": f"<b>{plain(channel.name)}</b><br>dB re {plain(unit)}"}}
    most = f" The {len(channels)} sensors that counted most are shown." * (len(channels) < len(explanation.channels))
    return Exhibit(
        f"Median spectra of these records against the {explanation.baseline_name}. Traffic sets their height; "
        f"the structure sets where the peaks lie.{most}",
        figure(
            traces, 190 * n_rows + 90, grid={"rows": n_rows, "columns": n_columns, "pattern": "independent"}, **axes
        ),
    )


def _hz(frequency_hz: float) -> str:
    return f"{float(f'{frequency_hz:.3g}'):g}"
