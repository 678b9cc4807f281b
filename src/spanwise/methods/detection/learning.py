"""Learns a detector from the whole of a reference, in bounded memory."""

from collections.abc import Iterator

import numpy as np

from spanwise.dsp.modal import FEWEST_SAMPLES
from spanwise.features.blocks import BLOCK_WINDOWS
from spanwise.features.examples import evenly
from spanwise.features.signatures import signature_axis
from spanwise.methods.conditions import condition_names, outside_conditions
from spanwise.methods.detection.alarms import AlarmRule
from spanwise.methods.detection.detector import Detector, History, Weather
from spanwise.methods.detection.pools import Pool, Pools
from spanwise.methods.detection.reading import Reader, learn_reader
from spanwise.methods.detection.regimes import REGIME_POOLS, Readings, Regimes, Unseen
from spanwise.methods.detection.scoring import Scorer
from spanwise.methods.detection.tracking import REACH
from spanwise.methods.gathering import covariate_values
from spanwise.methods.memory import Memory
from spanwise.methods.threads import map_in_threads
from spanwise.records import Records, progress

DAY_S = 86400.0
FEWEST_POOLS = 6
#: A longer reference is thinned evenly to this many pools: over two years of hourly recordings.
MOST_POOLS = 20_000
#: The modes and their template are learnt from a sample of at most this many pools and bytes.
SAMPLE_POOLS, SAMPLE_BYTES = 96, 40 * 2**20
N_FOLDS = 10
#: `weather_shift` is this many deviations of the common shift that a reference of one day has not seen.
WEATHER_DEVIATIONS = 3.0
#: On a second day, the deviation of each mode's own shift as a share of `weather_shift`, and `Unseen.shape`.
OWN_WANDER, SHAPE_WANDER = 0.12, 0.8
#: With a reference of one day, novelty must be this much past its limit to count towards an alarm.
ALARM_MARGIN = 0.4


def learn_detector(
    reference: Records, memory: Memory, conditions: tuple[str, ...] | None, weather_shift: float
) -> tuple[Detector | None, str]:
    """The detector of a reference that `memory` has sampled, or None. Also a line for the log, or an empty one."""
    preparation, scales = memory.preparation, memory.scales()
    if preparation.n_samples < FEWEST_SAMPLES or len(signature_axis(preparation)) < 2 * REACH:
        return None, ""
    pools = Pools(reference, preparation, scales)
    # A reference of a few recordings is cut finer, to have enough pools to hold out.
    size = int(np.clip(len(memory.reference) // 8, 4, BLOCK_WINDOWS))
    plans = pools.plans(size, MOST_POOLS)
    if len(plans) < FEWEST_POOLS:
        return None, ""
    pool_bytes = np.mean([len(plan) for _, plan in plans]) * memory.reference.windows[0].nbytes
    sampled = evenly(len(plans), int(np.clip(SAMPLE_BYTES // pool_bytes, 12, SAMPLE_POOLS))).tolist()
    with progress.task("Tracking the reference's modes", len(plans)) as advance:
        sample = {place: pool for place in sampled if (pool := pools.read(plans[place][1]))}
        learnt = len(sample) >= FEWEST_POOLS and learn_reader([pool.windows for pool in sample.values()], preparation)
        if not learnt:
            return None, "The reference shows no steady modes, so novelty is judged on spectra alone."
        reader = learnt[0]
        entries = {place: _entry(sample[place], each) for place, each in zip(sample, learnt[1], strict=True)}
        sample.clear()
        advance(len(sampled))
        rest = sorted(set(range(len(plans))) - set(sampled))
        for place, entry in zip(rest, _read(pools, [plans[place][1] for place in rest], reader), strict=True):
            entries |= {place: entry} if entry else {}
            advance(1)

    places = sorted(entries)
    rows, times_s, sizes, *columns = map(np.array, zip(*(entries[place] for place in places), strict=True))
    readings, recordings = Readings(*columns), np.array([plans[place][0] for place in places])
    covariates = covariate_values(reference, memory.covariates)[rows]
    n_days = _count_days(times_s, reference, rows, recordings)
    unseen = _unseen(n_days, weather_shift)
    folds = _folds(recordings)

    blind, held = Scorer.learn(readings, folds, False, unseen[0])
    novelties, informed = blind.novelty(held), None
    weather = _weather(readings, covariates, memory.covariates, conditions, blind.regimes)
    if weather:
        told = weather.informed(readings, covariates)
        known = ~np.isnan(told.regressors[:, 0])
        if known.sum() >= REGIME_POOLS and len(np.unique(folds[known])) > 2:
            informed, held[known] = Scorer.learn(told.take(known), folds[known], True, unseen[1])
            novelties[known] = informed.novelty(held[known])
    inside = np.ones(len(folds), bool)
    for fold in np.unique(folds):
        reasons = outside_conditions(
            memory.covariates, covariates[folds != fold], covariates[folds == fold], conditions
        )
        inside[folds == fold] = [not reason for reason in reasons]
    history = History(
        times_s=times_s,
        covariates=covariates,
        shifts=readings.shifts,
        errors=readings.errors,
        loudness=readings.regressors,
        folds=folds,
        distances=held,
    )
    detector = Detector(
        reader=reader,
        pool_windows=float(np.median(sizes)),
        blind=blind,
        informed=informed,
        weather=weather,
        unseen=unseen,
        history=history,
        rule=_rule(novelties[inside], times_s[inside], rows[inside], n_days),
        accepted=np.empty((0, 2, len(reader.modes))),
        added=np.zeros(len(reader.modes)),
    )
    n_lost = len(plans) - len(places)
    problem = f" {next(iter(pools.problems.values()))}" if pools.problems else ""
    said = f"Modes were not tracked in {n_lost} of {len(plans)} parts of the reference, for faults.{problem}"
    return detector, said if n_lost or problem else ""


def _entry(pool: Pool, reading: Readings) -> tuple:
    return pool.row, pool.time_s, len(pool.windows), *reading


def _read(pools: Pools, plans: list[np.ndarray], reader: Reader) -> Iterator[tuple | None]:
    def measure(pool: Pool | None) -> tuple | None:
        return _entry(pool, reader.read(pool.windows, pools.preparation)) if pool else None

    return map_in_threads(measure, map(pools.read, plans))


def _rule(novelties: np.ndarray, times_s: np.ndarray, rows: np.ndarray, n_days: float) -> AlarmRule:
    """From whole rows, as `predict` will give them."""
    firsts = np.flatnonzero(np.diff(rows, prepend=-1))
    if not len(firsts):
        return AlarmRule()
    means = np.add.reduceat(novelties, firsts) / np.diff(firsts, append=len(rows))
    # Persistence is no defence against a whole day of new weather, which a short reference will meet.
    return AlarmRule.learn(means, times_s[firsts], 1 + ALARM_MARGIN / np.sqrt(n_days))


def _count_days(times_s: np.ndarray, reference: Records, rows: np.ndarray, recordings: np.ndarray) -> float:
    """How many days' weather the pools have seen: by their times, else by their surveys or their number."""
    n_recordings = len(np.unique(recordings))
    if n_recordings == 1:
        return 0.8
    if not np.isnan(times_s).any():
        return len(np.unique((times_s - times_s.min()) // DAY_S))
    surveys = reference.column("survey")
    named = {surveys[row] for row in rows} - {None}
    return max(len(named) or 2, n_recordings / 24)


def _unseen(n_days: float, weather_shift: float) -> tuple[Unseen, Unseen]:
    """What is still to be met without measured conditions, and with them."""
    # Seasons take a year to see, while a second day already shows much of the wander.
    common = weather_shift / WEATHER_DEVIATIONS * np.sqrt(max(0.0, 1 - n_days / 300) * (1 + 1 / n_days) / 2)
    blind = Unseen(common=common, own=OWN_WANDER * weather_shift / n_days**2, shape=SHAPE_WANDER / n_days**3)
    return blind, blind.model_copy(update={"common": common / 2})


def _folds(recordings: np.ndarray) -> np.ndarray:
    """Runs of recordings, dealt to the folds in turn. A year's runs last nine days, so weather is held out too."""
    numbers = np.unique(recordings, return_inverse=True)[1]
    numbers = numbers if numbers.max() >= 3 else np.arange(len(numbers))
    n_runs = min(numbers.max() + 1, N_FOLDS * int(np.clip(len(numbers) // 1000, 1, 4)))
    return numbers * n_runs // (numbers.max() + 1) % N_FOLDS


def _weather(
    readings: Readings,
    covariates: np.ndarray,
    names: tuple[str, ...],
    conditions: tuple[str, ...] | None,
    blind: Regimes,
) -> Weather | None:
    """The conditions that most pools have, led by the one that the frequencies follow most closely."""
    closeness = {}
    for name in condition_names(names, conditions):
        values = covariates[:, names.index(name)]
        known = np.isfinite(values)
        if known.sum() >= max(FEWEST_POOLS, len(values) / 2) and np.ptp(values[known]):
            closeness[name] = abs(np.corrcoef(values[known], readings.common_shifts[known])[0, 1])
            closeness[name] += 0.2 * name.lower().startswith("temp")
    if not closeness:
        return None
    # More conditions than this would only fit the noise.
    chosen = sorted(closeness, key=lambda name: -closeness[name])[: int(np.clip(len(covariates) // 24, 1, 6))]
    places = [names.index(name) for name in chosen]
    celsius = [name.lower().endswith("_c") for name in chosen]
    weather = Weather(
        names=tuple(chosen),
        places=tuple(places),
        means=np.nanmean(covariates[:, places], axis=0),
        units=np.where(celsius, 1, np.nanstd(covariates[:, places], axis=0)),
        regimes=blind,
    )
    told = weather.informed(readings._replace(shapes=readings.shapes[..., :0]), covariates)
    regimes = Regimes.learn(told.take(~np.isnan(told.regressors[:, 0])), True, Unseen())
    return weather.model_copy(update={"regimes": regimes})
