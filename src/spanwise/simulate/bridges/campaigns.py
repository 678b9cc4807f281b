"""When a bridge is recorded, and in which state: surveys, or a monitoring history."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from spanwise.records import InputError, Records
from spanwise.simulate.bridges.description import HEALTHY, MAX_SAMPLES, Bridge, State
from spanwise.simulate.bridges.presets import Preset, check_count, describe
from spanwise.simulate.bridges.source import EPOCH, SimulatedSource, hours_since_epoch
from spanwise.simulate.chance import stream

MAX_RECORDINGS = 1_000_000
_MIN_SAMPLES = 64
_POPULATION_SIZE = 8
_FIRST_SURVEY = EPOCH.replace(month=7, day=20, hour=18)
_DAYS_BETWEEN_SURVEYS = 3


def bridge(
    preset: Preset = "z24",
    seed: int = 0,
    *,
    n_recordings: int = 9,
    n_samples: int = 65_536,
    states: Sequence[str | State] | None = None,
    n_bridges: int | None = None,
    n_channels: int | None = None,
) -> Records:
    """Simulate a healthy reference survey, and then one survey of each state, each on its own day.

    The seed shuffles the states over the days, and nothing but the damage depends on a label. Samples are
    synthesised when they are read, so the records take almost no memory.

    Parameters
    ----------
    preset : ``z24``, ``lab-b1`` to ``lab-b4``, ``population``, the path of a TOML file, or a `Bridge`.
    seed : the same seed gives the same samples.
    n_recordings : recordings in a survey, an hour apart unless they are longer than that.
    n_samples : samples in a recording, up to 1,048,576.
    states : the states to survey; by default all. One that is named twice is surveyed twice.
    n_bridges : the size of a population; by default 8. A larger one begins with the same bridges.
    n_channels : see `describe`. By default a population's bridges have 3 to 22.

    Returns
    -------
    Records
        In order of time within each structure, with the columns `recording`, `structure`, `survey`, `label`,
        `role`, `time`, `order`, `sample_rate_hz`, `temperature_c` and `origin`.
    """
    if n_bridges is None:
        n_bridges = _POPULATION_SIZE if preset == "population" else 1
    check_count("n_bridges", n_bridges, 1, 10_000)
    check_count("n_recordings", n_recordings, 1, 10_000)
    if n_bridges > 1 and preset != "population":
        raise InputError("n_bridges: only a population has more than one bridge. Use the population preset.")
    parts = []
    for index in range(n_bridges):
        described = describe(preset, seed, index=index, n_channels=n_channels)
        wanted = described.labels if states is None else [states] if isinstance(states, str) else states
        n_in_all = n_bridges * (len(wanted) + 1) * n_recordings
        check_count("recordings in all", n_in_all, 1, MAX_RECORDINGS)
        parts.append(_surveys(described, seed, [described.state(s) for s in wanted], n_recordings, n_samples))
    return Records.concat(parts)


def history(
    preset: Preset,
    times: Iterable[Any],
    seed: int = 0,
    *,
    n_samples: int = 8192,
    damage: str | State | None = None,
    damage_from: Any = None,
    reference_until: Any = None,
) -> Records:
    """Simulate a monitored bridge: one recording at each time, through whatever weather the seed brings.

    A recording depends on its own time and on no other, so histories of the same seed can be joined.

    Parameters
    ----------
    preset : as for `bridge`. For a population's bridge other than the first, pass what `describe` gives.
    times : when each recording starts, as from `pandas.date_range`. Times without a zone are UTC.
    damage, damage_from : the state from that time on. Without `damage_from`, it is there from the start.
    reference_until : healthy recordings before this time get the role ``reference``.

    Returns
    -------
    Records
        With the columns of `bridge`. A survey is one state's recordings of one day.
    """
    described, starts = describe(preset, seed), _moments("times", times)
    check_count("the number of times", len(starts), 1, MAX_RECORDINGS)
    if starts.has_duplicates:
        raise InputError("times: one of them is repeated. Give each recording a time of its own.")
    if damage is None and damage_from is not None:
        raise InputError(f"damage_from: no damage is named. Give damage too: {', '.join(described.labels)}.")
    damaged = np.full(len(starts), damage is not None)
    if damage_from is not None:
        damaged &= starts >= _moments("damage_from", [damage_from])[0]
    reference = np.zeros(len(starts), bool)
    if reference_until is not None:
        reference = ~damaged & (starts < _moments("reference_until", [reference_until])[0])
    before, after = described.state(HEALTHY), described.state(damage or HEALTHY)
    days = starts.strftime("%Y-%m-%d")
    onset = set(days[damaged]) & set(days[~damaged])
    surveys = [f"{day}-b" if late and day in onset else day for day, late in zip(days, damaged, strict=True)]
    states = [after if late else before for late in damaged]
    return _records(described, seed, n_samples, starts, states, surveys, reference)


def _surveys(described: Bridge, seed: int, states: list[State], n_recordings: int, n_samples: int) -> Records:
    check_count("n_samples", n_samples, _MIN_SAMPLES, MAX_SAMPLES)
    step_h = int(np.ceil(n_samples / described.sample_rate_hz / 3600))
    n_days = _DAYS_BETWEEN_SURVEYS + step_h * n_recordings // 24
    shuffled = stream(seed, f"order of {described.name}").permutation(len(states))
    surveyed = [described.state(HEALTHY), *(states[place] for place in shuffled)]
    late_min = stream(seed, f"starts of {described.name}").integers(-90, 90, len(surveyed))
    firsts = [
        _FIRST_SURVEY + timedelta(days=n_days * survey, minutes=int(minutes)) for survey, minutes in enumerate(late_min)
    ]
    starts = [first + timedelta(hours=step_h * step) for first in firsts for step in range(n_recordings)]
    survey = np.repeat(np.arange(len(surveyed)), n_recordings)
    days = [f"{firsts[each]:%Y-%m-%d}" for each in survey]
    return _records(
        described,
        seed,
        n_samples,
        pd.DatetimeIndex(starts),
        [surveyed[each] for each in survey],
        days,
        survey == 0,
    )


def _records(
    described: Bridge,
    seed: int,
    n_samples: int,
    starts: pd.DatetimeIndex,
    states: list[State],
    surveys: list[str],
    reference: np.ndarray,
) -> Records:
    check_count("n_samples", n_samples, _MIN_SAMPLES, MAX_SAMPLES)
    # Two bridges of one seed must not share their weather and traffic.
    own_seed = int(stream(seed, f"site of {described.name}").integers(2**63))
    times = starts.floor("us").to_pydatetime()
    times_h = np.array([hours_since_epoch(time) for time in times])
    temperatures_c = described.weather.temperature_c(own_seed, times_h).round(2)
    names = [f"{described.name}-s{seed}-{time:%Y%m%dT%H%M%S.%f}".removesuffix(".000000") for time in times]
    table = pd.DataFrame(
        {
            "recording": names,
            "structure": described.name,
            "survey": [f"{described.name}-{survey}" for survey in surveys],
            "label": [state.label for state in states],
            "role": np.where(reference, "reference", ""),
            "time": starts,
            "order": times_h.argsort().argsort(),
            "sample_rate_hz": described.sample_rate_hz,
            "temperature_c": temperatures_c,
            "origin": "simulated",
        }
    )
    sources = [
        SimulatedSource(name, described, state, own_seed, time, temperature_c, int(n_samples))
        for name, state, time, temperature_c in zip(names, states, times, temperatures_c.tolist(), strict=True)
    ]
    return Records(table, sources)


def _moments(name: str, values: Iterable[Any]) -> pd.DatetimeIndex:
    try:
        given = pd.Index(values)
        if len(given) and pd.api.types.is_numeric_dtype(given):
            raise ValueError
        moments = pd.to_datetime(given, utc=True, format="ISO8601")
        if moments.hasnans:
            raise ValueError
    except (TypeError, ValueError):
        raise InputError(f"{name}: not all are times. Give datetimes, or text like 2025-03-01T12:00.") from None
    return moments
