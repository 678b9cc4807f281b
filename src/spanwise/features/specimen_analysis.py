"""One specimen's sweeps or bursts, measured against its first ones and joined to its load curve."""

from dataclasses import dataclass
from pathlib import PurePath

import numpy as np
import pandas as pd

from spanwise import dsp
from spanwise.features.examples import evenly
from spanwise.features.load_curves import LoadCurve, Suggestion, suggest_stages
from spanwise.features.quality import Fault
from spanwise.features.wave_baseline import Baseline, Observation, WaveSettings, learn_baseline
from spanwise.features.wave_indices import NAMES
from spanwise.features.wave_records import open_row, positions_of, seconds_of
from spanwise.records import InputError, Records, progress

MAX_SWEEPS = 10_000
MOST_SHOWN = 8
N_SENSITIVE = 3
#: A band with less of the reference's energy than this is too near the noise to be called sensitive.
LEAST_SHARE = 0.03
LEAST_RATE_HZ = 10e3
_N_ROWS, _N_COLUMNS = 96, 160


@dataclass(frozen=True)
class Shown:
    """A record to draw: its row, its samples' lowest and highest in each span of time, and its scalogram."""

    row: int
    times_s: np.ndarray
    extremes: np.ndarray
    scalogram: dsp.Scalogram


@dataclass(frozen=True)
class SpecimenAnalysis:
    """`sweeps` has a row for each of `records`, which are in order of time. Figures are of the first channel.

    `band_energy_db`, shape (n_records, n_bands), is each packet band against the reference, between `edges_hz`.
    """

    records: Records
    sweeps: pd.DataFrame
    baseline: Baseline
    edges_hz: np.ndarray
    band_energy_db: np.ndarray
    sensitive: list[int]
    shown: list[Shown]
    curve: LoadCurve | None
    suggestion: Suggestion | None
    log: list[str]

    def band_name(self, band: int) -> str:
        return "{:.6g} to {:.6g} kHz".format(*self.edges_hz[band : band + 2] / 1e3)


def analyse_specimen(
    records: Records,
    curve: LoadCurve | None = None,
    offset_s: float | None = None,
    settings: WaveSettings | None = None,
) -> SpecimenAnalysis:
    """Measure each record of one specimen, and suggest its stage if there is a load curve.

    Parameters
    ----------
    records : the reference is those with that role; else those made before loading began; else the first.
    offset_s : how long after the log's first row the first record was made. A curve needs it.
    """
    if not 0 < len(records) <= MAX_SWEEPS or len(set(records.column("structure"))) > 1:
        raise InputError(f"analyse: it takes one specimen at a time, of 1 to {MAX_SWEEPS:,} records. Select them.")
    clock = seconds_of(records)
    records = records[np.argsort(positions_of(records) if np.isnan(clock).any() else clock, kind="stable")]
    sweeps = pd.DataFrame({"recording": [PurePath(str(name)).name for name in records.column("recording")]})
    is_reference, suggestion, log = records.is_reference, None, []
    if curve:
        suggestion = suggest_stages(curve)
        sweeps = sweeps.join(_joined(records, curve, suggestion, offset_s))
        if n_outside := sweeps["stage"].isna().sum():
            log.append(f"{n_outside} records come after the log's end and get no stage. Check the offset.")
        if not is_reference.any():
            is_reference = sweeps["log_time_s"].to_numpy() <= suggestion.start_s
    is_reference = is_reference if is_reference.any() else np.arange(len(records)) == 0
    sweeps.insert(1, "role", np.where(is_reference, "reference", ""))

    baseline, waves, problems = learn_baseline(records[is_reference], settings or WaveSettings())
    rate_hz, n_samples = baseline.layout.sample_rate_hz, baseline.layout.n_samples
    if rate_hz < LEAST_RATE_HZ:
        raise InputError(f"{records.sources[0].name}: at {rate_hz:g} Hz it is not ultrasound. Give sweeps or bursts.")
    top_hz = min(1.45 * baseline.paths[0].band[1], 0.45) * rate_hz
    # Level 5 suits a sweep that fills the spectrum. An oversampled wave needs more for as many bands.
    level = min(5 + max(0, round(np.log2(0.3 * rate_hz / top_hz))), n_samples.bit_length() - 3)
    usual = dsp.packet_energy(np.array([wave.samples[0] for wave in waves]), rate_hz, level)
    usual_energy = usual.energy.mean(axis=0)[: np.searchsorted(usual.edges_hz, top_hz)]

    measures: list[dict[str, object]] = []
    shown = []
    changes_db = np.full((len(records), len(usual_energy)), np.nan)
    chosen = _spread_over(sweeps["stage"] if curve else pd.Series(records.column("label"), dtype=object))
    with progress.task("Measuring", len(records)) as advance:
        for row in range(len(records)):
            advance(1)
            try:
                wave = baseline.read(open_row(records[row]))
            except InputError as error:
                measures.append({"problem": str(error)})
                continue
            x = wave.samples[0]
            # A reference is compared with the others, which shows how well a measurement repeats.
            same = (place for place, each in enumerate(waves) if np.array_equal(each.samples[0], x))
            seen = baseline.observe(wave, skipped=next(same, None) if is_reference[row] else None)
            energy = dsp.packet_energy(x, rate_hz, level).energy[: len(usual_energy)]
            changes_db[row] = 10 * np.log10(energy / usual_energy + 1e-10)
            measures.append(_measures(seen, baseline))
            if row in chosen:
                shown.append(_shown(row, x, rate_hz, top_hz))
    sweeps = sweeps.join(pd.DataFrame(measures))

    sound = changes_db[(sweeps["problem"] == "").to_numpy()]
    swings_db = np.ptp(sound, axis=0) if len(sound) else usual_energy
    strong = np.flatnonzero(usual_energy >= min(LEAST_SHARE * usual_energy.sum(), usual_energy.max()))
    sensitive = strong[np.argsort(-swings_db[strong])][:N_SENSITIVE].tolist()
    edges_hz = usual.edges_hz[: len(usual_energy) + 1]
    return SpecimenAnalysis(
        records, sweeps, baseline, edges_hz, changes_db, sensitive, shown, curve, suggestion, log + problems
    )


def _joined(records: Records, curve: LoadCurve, suggestion: Suggestion, offset_s: float | None) -> pd.DataFrame:
    if offset_s is None or not np.isfinite(offset_s):
        raise InputError(
            "offset_s: the two clocks are not matched. Give the seconds from the log's start to the first sweep."
        )
    clock = seconds_of(records)
    if np.isnan(clock).any():
        name = records.sources[np.isnan(clock).argmax()].name
        raise InputError(f"{name}: it has no time to join it to the load by. Give a manifest with `time` or `time_s`.")
    times_s = clock - clock.min() + offset_s
    if times_s[0] > curve.times_s[-1] or times_s[-1] < curve.times_s[0]:
        raise InputError(
            f"offset_s: at {offset_s:g} s no record falls in the log's {curve.times_s[-1]:g} s. Correct it."
        )
    return pd.DataFrame(
        {
            "log_time_s": times_s.round(6),
            "deformation": np.interp(times_s, curve.times_s, curve.deformation, right=np.nan),
            "load": np.interp(times_s, curve.times_s, curve.load, right=np.nan),
            "stage": pd.Series(suggestion.stages(times_s)).where(times_s <= curve.times_s[-1]),
        }
    )


def _measures(seen: Observation, baseline: Baseline) -> dict[str, object]:
    indices, path, trace = dict(zip(NAMES, seen.indices, strict=True)), baseline.paths[0], seen.traces[0]
    rate_hz, power = baseline.layout.sample_rate_hz, np.mean(trace.samples**2)
    problems = [
        f"{name}: {Fault(fault).words if fault else 'no transmission'}"
        for name, fault, silent in zip(baseline.names, seen.wave.faults, seen.silent, strict=True)
        if fault or silent
    ]
    timing = {"stretch_percent": indices["stretch"]}
    if path.law is None:
        timing["delay_us"] = 1e6 * indices["delay of the direct wave"] * path.period / rate_hz
        after_s = path.quiet[0] / rate_hz
        timing["time_of_flight_us"] = 1e6 * float(dsp.time_of_flight(seen.wave.samples[0], rate_hz, after_s))
    return {
        "energy_db": indices["energy"],
        "correlation": 1 - indices["mismatch"] ** 2 / 2,
        **({} if seen.silent.all() else timing),
        "over_noise_db": 10 * np.log10(power / trace.noise) if power and trace.noise else np.nan,
        "problem": "; ".join(problems),
    }


def _spread_over(stages: pd.Series) -> set[int]:
    """Rows to draw: the first and last of each stage, or else evenly spread ones."""
    ends = {int(rows[end]) for rows in stages.groupby(stages.astype(str)).indices.values() for end in (0, -1)}
    return ends if 4 < len(ends) <= MOST_SHOWN else set(evenly(len(stages), MOST_SHOWN).tolist())


def _shown(row: int, x: np.ndarray, rate_hz: float, top_hz: float) -> Shown:
    starts = np.linspace(0, len(x), min(len(x), 800), endpoint=False).astype(int)
    extremes = np.array([np.minimum.reduceat(x, starts), np.maximum.reduceat(x, starts)])
    frequencies_hz = np.linspace(top_hz / _N_ROWS, top_hz, _N_ROWS)
    return Shown(row, starts / rate_hz, extremes, dsp.scalogram(x, rate_hz, frequencies_hz, min(_N_COLUMNS, len(x))))
