"""Rows whose samples are in memory."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from spanwise.records.errors import InputError
from spanwise.records.recording import Channel, Recording, numbered_channels


@dataclass(frozen=True, eq=False)
class ArraySource:
    """An array of shape (n_channels, n_samples). `placed_in` names the recording that `offset_s` counts in."""

    name: str
    samples: np.ndarray
    sample_rate_hz: float
    channels: tuple[Channel, ...]
    offset_s: float = 0.0
    placed_in: str | None = None

    @property
    def key(self) -> str:
        return self.placed_in or fingerprint(self.samples)

    def open(self) -> Recording:
        return Recording(self.channels, self.samples.shape[1], self.sample_rate_hz, self._read)

    def _read(self, start: int, stop: int) -> np.ndarray:
        return self.samples[:, start:stop]


def fingerprint(samples: np.ndarray) -> str:
    """A digest that is equal for equal samples."""
    return hashlib.sha256(np.ascontiguousarray(samples).data).hexdigest()[:16]


def array_rows(
    x: Any, channels: Sequence[str | Channel] | None, columns: dict[str, Any]
) -> tuple[pd.DataFrame, list[ArraySource]]:
    """Check the arguments of `Records.from_array`, and give its table and sources."""
    samples = _own_copy(x)
    n_rows, n_channels, n_samples = samples.shape
    table = pd.DataFrame({name: per_row(name, value, n_rows) for name, value in columns.items()})
    rates = pd.to_numeric(table["sample_rate_hz"], errors="coerce").to_numpy(float)
    if not (np.isfinite(rates) & (rates > 0)).all():
        raise InputError("from_array: sample_rate_hz is not a positive number. Give the rate in Hz.")

    spans = table.reindex(columns=["start_s", "stop_s"]).to_numpy(float)
    # A span as long as the row cannot select from it, so it says where the row was cut from.
    placed = np.abs(spans[:, 1] - spans[:, 0] - n_samples / rates) <= 1 / rates
    named = "recording" in table
    if named:
        placed |= ~np.isnan(spans[:, 0]) & np.isnan(spans[:, 1])
    else:
        # The digest keeps these names apart from those of another call.
        tag = fingerprint(samples[:, :, :: max(1, n_samples // 16)])[:6]
        table["recording"] = [f"array-{tag}-{row}" for row in range(n_rows)]

    if placed.any():
        table["stop_s"] = np.where(placed, spans[:, 0] + n_samples / rates, spans[:, 1])

    described = _channels(channels, n_channels)
    recordings = table["recording"].tolist()
    structures = table["structure"].tolist() if "structure" in table else [""] * n_rows
    return table, [
        ArraySource(
            f"row {row} of the array",
            samples[row],
            float(rates[row]),
            described,
            float(spans[row, 0]) if placed[row] else 0.0,
            f"{structures[row]}/{recordings[row]}" if named and placed[row] else None,
        )
        for row in range(n_rows)
    ]


def per_row(name: str, value: Any, n_rows: int) -> list[Any]:
    """A column from one value, or from one value per row."""
    if not pd.api.types.is_list_like(value):
        return [value] * n_rows
    values = value.tolist() if isinstance(value, np.ndarray) and value.dtype.kind != "M" else list(value)
    if len(values) != n_rows:
        raise InputError(f"{name}: {len(values)} values for {n_rows} rows. Give one value, or one per row.")
    return values


def _own_copy(x: Any) -> np.ndarray:
    try:
        samples = np.array(x, order="C")
    except ValueError as error:
        raise InputError(
            "from_array: the records differ in shape. Make one Records of each, and join them with +."
        ) from error
    if samples.dtype.kind not in "fiu":
        raise InputError(f"from_array: the samples are {samples.dtype}. Give real numbers.")
    if samples.ndim != 3 or 0 in samples.shape[1:]:
        raise InputError(
            f"from_array: the array has shape {samples.shape}. Give (records, channels, samples); "
            "for one recording use x[None]."
        )
    samples.flags.writeable = False
    return samples


def _channels(channels: Sequence[str | Channel] | None, n_channels: int) -> tuple[Channel, ...]:
    if channels is None:
        return numbered_channels(n_channels)
    described = tuple(each if isinstance(each, Channel) else Channel(str(each)) for each in channels)
    if len(described) != n_channels or len({each.name for each in described}) != n_channels:
        raise InputError(f"from_array: the array has {n_channels} channels. Give each a name of its own.")
    return described
