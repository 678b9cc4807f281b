"""A load frame's log, and the stages that its curve alone suggests."""

import os
from dataclasses import dataclass

import numpy as np

from spanwise.features.preparation import find_channels
from spanwise.io import read
from spanwise.records import Channel, InputError

STAGES = ("I", "II", "III", "IV")
MIN_ROWS = 20
MAX_VALUES = 2**26
#: The stiffness has changed when it is off by this share.
STIFFNESS_CHANGE = 0.07
#: A peak is followed by a fall of this share of the highest load, or by a stretch without such a rise.
PEAK_SHARE = 0.04
_N_POINTS = 400
_LOADS = ("shear_stress", "shear stress", "stress", "load", "force", "mpa", "kn")
_DEFORMATIONS = ("strain", "shear_disp", "displacement", "disp", "extension", "stroke", "position", "mm")


@dataclass(frozen=True)
class LoadCurve:
    """`times_s` count from the log's first row. Both quantities rise with loading, whatever their sign in the file."""

    times_s: np.ndarray
    deformation: np.ndarray
    load: np.ndarray
    deformation_name: str
    load_name: str


@dataclass(frozen=True)
class Suggestion:
    """Times on the log's clock: when loading starts, when Stages II, III and IV do, and the peaks."""

    start_s: float
    onsets_s: tuple[float, float, float]
    peaks_s: tuple[float, ...]
    doubts: tuple[str, ...]

    def stages(self, times_s: np.ndarray) -> list[str]:
        return [STAGES[place] for place in np.searchsorted(self.onsets_s, times_s, side="right")]


def read_load_curve(path: str | os.PathLike[str], load: str | None = None, deformation: str | None = None) -> LoadCurve:
    """Read a log in any format that `spanwise.read` takes. Columns are found by their names, unless given."""
    records = read(path)
    if len(records) != 1:
        raise InputError(f"{path}: it holds {len(records)} logs. Name the one file of this specimen.")
    log = records.sources[0].open()
    if not MIN_ROWS <= log.n_samples <= MAX_VALUES // len(log.channels):
        raise InputError(f"{path}: it has {log.n_samples:,} rows. Give {MIN_ROWS} rows to {MAX_VALUES:,} values.")
    if log.times_s is None and log.sample_rate_hz is None:
        raise InputError(f"{path}: it has no time column, so sweeps cannot be joined to it. Export it with one.")
    times_s = np.arange(log.n_samples) / (log.sample_rate_hz or 1) if log.times_s is None else log.times_s
    load_place = _column(load, _LOADS, log.channels, str(path))
    if load_place is None:
        names = ", ".join(channel.name for channel in log.channels[:12])
        raise InputError(f"{path}: no column is named like a stress or load (it has {names}). Name the load column.")
    place = _column(deformation, _DEFORMATIONS, log.channels, str(path), taken=load_place)
    values = log.read(0, log.n_samples).astype(float)
    columns = np.array([times_s if place is None else values[place], values[load_place]])
    known = np.isfinite(columns).all(axis=0)
    if known.sum() < MIN_ROWS or not np.ptp(columns[:, known], axis=1).all():
        raise InputError(f"{path}: its load or deformation is missing or never changes. Name other columns.")
    columns = columns[:, known]
    # Some frames count compression as negative.
    columns *= np.where(columns.mean(axis=1) < columns[:, 0], -1, 1)[:, None]
    name = "time_s" if place is None else log.channels[place].name
    return LoadCurve(times_s[known], columns[0], columns[1], name, log.channels[load_place].name)


def _column(
    name: str | None, words: tuple[str, ...], channels: tuple[Channel, ...], path: str, taken: int | None = None
) -> int | None:
    if name:
        return find_channels([name], channels, path)[0]
    names = [f"{channel.name} {channel.unit or ''}".lower() for channel in channels]
    along = [
        place for place, each in enumerate(names) if place != taken and not ("normal" in each or "lateral" in each)
    ]
    return next((place for word in words for place in along if word in names[place]), None)


def suggest_stages(curve: LoadCurve) -> Suggestion:
    """Stage I ends at the proportional limit, II where the steadiest stiffness after it ends, III at the first peak."""
    width = 2 * (len(curve.load) // 1000) + 1
    load = np.convolve(np.pad(curve.load, width // 2, mode="edge"), np.ones(width) / width, "valid")
    load = (load - load[0]) / (load.max() - load[0])
    travel = np.maximum.accumulate(curve.deformation)
    start = int(np.flatnonzero(load[: np.argmax(load > 0.1)] <= 0.003).max(initial=0))
    peaks, doubts = _peaks(load, travel, start)
    if travel[peaks[0]] <= travel[start]:
        raise InputError(f"{curve.deformation_name}: it does not grow as the load does. Name another column.")

    grid = np.linspace(travel[start], travel[peaks[0]], _N_POINTS)
    rising = slice(start, peaks[0] + 1)
    # The slope of a least-squares line through a twelfth of the climb.
    lever = np.arange(-_N_POINTS // 24, _N_POINTS // 24 + 2)
    lever = lever - lever.mean()
    slopes = np.correlate(np.interp(grid, travel[rising], load[rising]), lever / (lever @ lever), "valid")
    stiffness = np.log(np.maximum(np.pad(slopes, (len(lever) // 2, (len(lever) - 1) // 2), mode="edge"), 1e-9))

    elastic = _departure(stiffness, _N_POINTS // 25, _N_POINTS // 10, _N_POINTS // 2)
    if elastic in (_N_POINTS // 10, _N_POINTS // 2):
        doubts.append("The curve shows no clear end to a straight start, so the end of Stage I is a guess.")
    n_steady, latest = _N_POINTS // 10, int(0.85 * _N_POINTS)
    steady = min(range(elastic, latest - n_steady), key=lambda at: np.ptp(stiffness[at : at + n_steady]))
    compacted = _departure(stiffness, steady, steady + n_steady, latest)
    if compacted == latest:
        doubts.append("The stiffness does not change again before the peak, so the end of Stage II is a guess.")
    second_s, third_s = np.interp(grid[[elastic, compacted]], travel[rising], curve.times_s[rising]).tolist()
    peaks_s = tuple(curve.times_s[peaks].tolist())
    return Suggestion(float(curve.times_s[start]), (second_s, third_s, peaks_s[0]), peaks_s, tuple(doubts))


def _departure(stiffness: np.ndarray, first: int, stop: int, latest: int) -> int:
    """The first point from `stop` on at which the stiffness has left its level between `first` and `stop`."""
    changed = np.abs(stiffness[stop:latest] - np.median(stiffness[first:stop])) > STIFFNESS_CHANGE
    return stop + int(changed.argmax()) if changed.any() else latest


def _peaks(load: np.ndarray, travel: np.ndarray, start: int) -> tuple[list[int], list[str]]:
    from scipy.signal import find_peaks

    peaks = find_peaks(load, height=0.3, prominence=PEAK_SHARE)[0].tolist()
    # Friction and ductile bonds yield without a fall.
    highest = np.maximum.accumulate(load)
    ahead = np.searchsorted(travel, travel + 0.3 * (travel - travel[start]))
    level = (load > 0.3) & (ahead < len(load)) & (highest[np.minimum(ahead, len(load) - 1)] < highest + PEAK_SHARE)
    if level.any() and (not peaks or ahead[level.argmax()] < peaks[0]):
        return [int(level.argmax()), *peaks], [
            "The load levels off without a fall, so that is taken as the first peak."
        ]
    if not peaks:
        return [int(load.argmax())], ["The load never falls, so its highest point is taken as the first peak."]
    return peaks, []
