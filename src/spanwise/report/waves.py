"""The evidence for an ultrasonic finding: the wave against its reference, and where a network looks."""

from typing import Any

import numpy as np

from spanwise.dsp import Scalogram
from spanwise.features.wave_baseline import Baseline, Observation
from spanwise.features.wave_indices import INDICES, compressed
from spanwise.methods.ultrasonic import ImageModel, StagedModel
from spanwise.records import InputError, Records
from spanwise.report.evidence import Exhibit, exhibits
from spanwise.report.page import COLOURS, figure, numbers, plain

MOST_POINTS = 4000


def time_unit(duration_s: float) -> tuple[float, str]:
    """The factor from seconds to a unit that suits a record, and its name."""
    return (1e6, "µs") if duration_s < 2e-3 else (1e3, "ms")


def heatmap(scalogram: Scalogram, levels_db: np.ndarray, range_db: tuple[float, float]) -> dict[str, Any]:
    return {
        "type": "heatmap",
        "x": numbers(scalogram.times_s * time_unit(scalogram.times_s[-1])[0]),
        "y": numbers(scalogram.frequencies_hz / 1e3),
        "z": np.round(levels_db).astype(int).tolist(),
        **{"zmin": range_db[0], "zmax": range_db[1], "colorscale": "Viridis"},
        "colorbar": {"title": {"text": "dB"}, "thickness": 12},
    }


@exhibits.register
def _(model: StagedModel, records: Records) -> list[Exhibit]:
    record, baseline = records[len(records) // 2], model.specimen.baseline
    try:
        seen = model.specimen.observe(record)
    except InputError:
        return []
    name = record.column("recording")[0]
    found = [_attention(model, record, name)] if isinstance(model, ImageModel) and model.classes else []
    return found + ([_wave(seen, baseline, name), _indices(seen)] if baseline else [])


def _wave(seen: Observation, baseline: Baseline, name: str) -> Exhibit:
    channel = seen.sound[0]
    path, samples = baseline.paths[channel], seen.traces[channel].samples[:MOST_POINTS]
    times_s = (path.span[0] * (path.law is None) + path.step * np.arange(len(samples))) / seen.wave.sample_rate_hz
    factor, unit = time_unit(times_s[-1])
    lines = (("reference", path.usual[:MOST_POINTS], COLOURS[-1]), (plain(name), samples, COLOURS[1]))
    traces = [
        {"type": "scatter", "mode": "lines", "name": label, "x": numbers(times_s * factor, 6), "y": numbers(values, 3)}
        | {"line": {"color": colour, "width": 1.5, "shape": "spline"}}
        for label, values, colour in lines
    ]
    kind = "the wave" if path.law is None else "the sweep, compressed to a pulse,"
    return Exhibit(
        f"{name}, on {baseline.names[channel]}: {kind} has {seen.indices[0]:+.1f} dB of energy against the reference.",
        figure(traces, 280, xaxis={"title": {"text": f"time ({unit})"}}, yaxis={"title": {"text": "amplitude"}}),
    )


def _indices(seen: Observation) -> Exhibit:
    sizes = compressed(seen.indices)[:-1]
    words = [f"{value:+.2f} {unit}" for value, (unit, _) in zip(seen.indices, INDICES.values(), strict=True)]
    largest = np.argsort(-np.abs(sizes))[:8]
    names = [list(INDICES)[place] for place in largest]
    bars = {"type": "bar", "orientation": "h", "y": names, "x": numbers(np.abs(sizes[largest]))}
    bars |= {"text": [words[place] for place in largest], "hoverinfo": "skip"}
    return Exhibit(
        "Its largest changes from the reference.",
        figure(
            [bars],
            260,
            margin={"l": 60, "r": 16, "t": 6, "b": 40},
            xaxis={"title": {"text": "size of the change, on a compressed scale"}, "range": [0, 5]},
            yaxis={"autorange": "reversed"},
        ),
    )


def _attention(model: ImageModel, record: Records, name: str) -> Exhibit:
    image, shares = model.attention(record)
    top_db = float(image.magnitude.max())
    background = heatmap(image, image.magnitude, (top_db - 60, top_db))
    x, y = (np.reshape(background[axis], (len(shares), -1)).mean(axis=1) for axis in "xy")
    dots = {
        "type": "scatter",
        "mode": "markers",
        "x": numbers(np.tile(x, len(y))),
        "y": numbers(np.repeat(y, len(x))),
        "text": [f"{share:.1%}" for share in shares.ravel()],
        "marker": {"size": numbers(24 * np.sqrt(shares.ravel() / shares.max())), "color": "#ffffff", "opacity": 0.6},
    }
    row, _ = np.unravel_index(shares.argmax(), shares.shape)
    axes = {
        "xaxis": {
            "title": {"text": f"time ({time_unit(image.times_s[-1])[1]})"},
            "range": [background["x"][0], background["x"][-1]],
        },
        "yaxis": {"title": {"text": "frequency (kHz)"}, "range": [background["y"][0], background["y"][-1]]},
    }
    return Exhibit(
        f"Where the network looks on the scalogram of {name}: each dot's area is its patch's share. "
        f"The largest is near {y[row]:.0f} kHz.",
        figure([background, dots], 460, **axes),
    )
