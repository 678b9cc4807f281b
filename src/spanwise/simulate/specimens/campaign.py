"""A campaign of shear tests: when each specimen is swept, and the load frame's log."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from spanwise.io import write_table
from spanwise.records import Channel, InputError, Recording, Records
from spanwise.simulate.bridges.presets import check_count
from spanwise.simulate.chance import stream
from spanwise.simulate.folder import write
from spanwise.simulate.specimens.acoustics import SAMPLE_RATE_HZ, Acoustics, Moment, record
from spanwise.simulate.specimens.mechanics import SHEAR_RATE_MM_S, SIDE_MM, STAGES, Mechanics

N_REFERENCES = 3
#: What the load frame's clock reads at a specimen's first sweep.
LOG_OFFSET_S = 20.0
_REFERENCE_STEP_S = 10.0
#: From the first sweep to the start of loading.
_WAIT_S = N_REFERENCES * _REFERENCE_STEP_S
_LOG_STEP_S = 0.2
_FIRST_TEST = datetime(2025, 3, 3, 10, tzinfo=UTC)
_LOG_HEADER = "time_s,displacement_mm,strain,stress_mpa,origin"


@dataclass(frozen=True, eq=False)
class SweepSource:
    """All that determines a sweep's samples, which are synthesised when they are read."""

    name: str
    acoustics: Acoustics
    moment: Moment
    seed: int
    time: datetime
    n_samples: int
    offset_s = 0.0

    @property
    def key(self) -> str:
        return f"simulated {self.name} {self.seed} {self.n_samples} {self.moment.progress}"

    def open(self) -> Recording:
        channels = (Channel("receiver", "V", "voltage"),)
        return Recording(channels, self.n_samples, SAMPLE_RATE_HZ, self._read, self.time, format="simulated")

    def _read(self, start: int, stop: int) -> np.ndarray:
        return record(self.acoustics, self.moment, self.n_samples, stream(self.seed, self.name))[None, start:stop]


def shear_tests(seed: int = 0, *, n_specimens: int = 6, n_sweeps: int = 28, n_samples: int = 1_000_000) -> Records:
    """Simulate bonded specimens that are swept three times before loading, and then until they fail.

    Parameters
    ----------
    n_specimens : two of each roughness in turn. A larger campaign begins with the same specimens.
    n_sweeps : sweeps under load of each specimen, evenly spaced but for a little jitter.
    n_samples : samples at 1 MHz in a sweep from 1 to 400 kHz. Fewer make the sweep faster.

    Returns
    -------
    Records
        With the columns `recording`, `structure`, `label` (I to IV, from the mechanics alone), `role`, `time`,
        `order`, `sample_rate_hz`, `roughness` and `origin`.
    """
    check_count("n_sweeps", n_sweeps, 4, 1000)
    check_count("n_samples", n_samples, 4096, 2**23)
    rows, sources = [], []
    for index, (name, mechanics) in enumerate(_specimens(seed, n_specimens).items()):
        acoustics = Acoustics.draw(stream(seed, f"acoustics of {name}"))
        jitter = stream(seed, f"schedule of {name}").uniform(0.2, 0.8, n_sweeps)
        loaded_s = _WAIT_S + mechanics.duration_s * (np.arange(n_sweeps) + jitter) / n_sweeps
        for order, elapsed_s in enumerate(np.append(np.arange(N_REFERENCES) * _REFERENCE_STEP_S, loaded_s.round(3))):
            progress = max(0.0, float(elapsed_s - _WAIT_S) / mechanics.duration_s)
            stress_mpa = float(mechanics.stress_mpa(progress))
            moment = Moment(progress, stress_mpa, mechanics.compaction(progress), mechanics.cracking(progress))
            time = _FIRST_TEST + timedelta(days=index, seconds=elapsed_s)
            sources.append(SweepSource(f"{name}_{order}", acoustics, moment, seed, time, n_samples))
            rows.append(
                {
                    "structure": name,
                    "label": mechanics.stage(progress) if progress else STAGES[0],
                    "role": "reference" if order < N_REFERENCES else None,
                    "time": time,
                    "order": order,
                    "sample_rate_hz": SAMPLE_RATE_HZ,
                    "roughness": mechanics.roughness,
                    "origin": "simulated",
                }
            )
    return Records(pd.DataFrame(rows), sources)


def load_curves(seed: int = 0, *, n_specimens: int = 6) -> dict[str, pd.DataFrame]:
    """The load frame's log of each specimen of `shear_tests`. It reads `LOG_OFFSET_S` at the first sweep."""
    curves = {}
    for name, mechanics in _specimens(seed, n_specimens).items():
        time_s = np.arange(0, LOG_OFFSET_S + _WAIT_S + mechanics.duration_s, _LOG_STEP_S)
        loading_s = np.maximum(time_s - LOG_OFFSET_S - _WAIT_S, 0)
        noise_mpa = stream(seed, f"load cell of {name}").normal(0, 0.004, len(time_s))
        columns = (
            time_s.round(1),
            (SHEAR_RATE_MM_S * loading_s).round(5),
            (SHEAR_RATE_MM_S * loading_s / SIDE_MM).round(7),
            (mechanics.stress_mpa(loading_s / mechanics.duration_s) + noise_mpa).round(4),
            "simulated",
        )
        curves[name] = pd.DataFrame(dict(zip(_LOG_HEADER.split(","), columns, strict=True)))
    return curves


def write_shear_tests(folder: str | os.PathLike[str], seed: int = 0, *, n_specimens: int = 6, **sizes: int) -> Path:
    """Write what `shear_tests` gives as `write` does, and each load curve as ``loads/<specimen>.csv``."""
    curves = load_curves(seed, n_specimens=n_specimens)
    paths = {name: Path(folder, "loads", f"{name}.csv") for name in curves}
    for path in paths.values():
        if os.path.lexists(path) and not _is_simulated_log(path):
            raise InputError(f"{path}: exists, and is not from a simulation. Choose another folder.")
    manifest = write(shear_tests(seed, n_specimens=n_specimens, **sizes), folder)
    for name, curve in curves.items():
        write_table(curve, paths[name])
    return manifest


def _is_simulated_log(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.readline(200).strip() == _LOG_HEADER.encode() and b"simulated" in file.readline(200)


def _specimens(seed: int, n_specimens: int) -> dict[str, Mechanics]:
    check_count("seed", seed, 0, 2**63)
    check_count("n_specimens", n_specimens, 1, 1000)
    names = [f"S{number}" for number in range(1, n_specimens + 1)]
    return {name: Mechanics.draw(stream(seed, f"mechanics of {name}"), index) for index, name in enumerate(names)}
