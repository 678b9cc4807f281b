"""The modes of any set of one structure's records: what they are, and how they move with time and weather."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from spanwise import dsp
from spanwise.dsp.modal import FEWEST_SAMPLES
from spanwise.features.blocks import BLOCK_WINDOWS, count_windows, open_span
from spanwise.features.examples import evenly
from spanwise.features.preparation import Preparation
from spanwise.methods.detection.modes import Modes, common_modes, identify
from spanwise.methods.detection.pools import Pools
from spanwise.methods.familiarity import MIN_HEALTHY_WINDOWS
from spanwise.methods.gathering import pick_preparation
from spanwise.methods.roles import sort_roles
from spanwise.methods.windowed import WindowedModel
from spanwise.records import InputError, Records, progress

#: Frequencies are tracked in every record. Damping and shapes take far longer, and are identified in this many.
MOST_IDENTIFIED = 120
_VERDICTS = ["prediction", "confidence", "prediction_set"]
_NOVELTY = ["novelty", "novel", "status", "changed_near"]


@dataclass(frozen=True)
class ModalAnalysis:
    """What `analyse_modes` found.

    modes : one row a mode, as `model.modes`.
    identified : one row for each mode in each sampled record: `frequency_hz`, `sd_hz`, `damping` and `mac`.
    tracked : one row a record, with the frequency columns of a diagnosis. None if the records are too few.
    model : the one that tracked them. It judges novelty only where `has_reference`.
    spectra : the median over the sampled records, shape (n_channels, n_frequencies), in units squared per Hz.
    dropped : how many poles were left out, by reason.
    """

    preparation: Preparation
    records: Records
    modes: pd.DataFrame
    identified: pd.DataFrame
    tracked: pd.DataFrame | None
    model: WindowedModel | None
    has_reference: bool
    frequencies_hz: np.ndarray
    spectra: np.ndarray
    dropped: dict[str, int]
    log: list[str]


def analyse_modes(records: Records, start: WindowedModel) -> ModalAnalysis:
    """Identify and track modes, with the settings of `start`, a model of the default that is not yet adapted.

    Rows with the role `reference` say what is usual. Without any, all the records do.
    """
    log: list[str] = []
    records = records[_usable(records, None, log)]
    preparation = pick_preparation(sort_roles(records.with_columns(role=None), None, None), start.settings)
    records = records[_usable(records, preparation, log)]
    has_reference = bool(records.is_reference.any())
    model = _adapted(start, records if has_reference else records.with_columns(label=None), preparation)
    if model:
        preparation, log = model.preparation, [*log, *model.log]
    detector = model and model.detector

    pools = Pools(records, preparation, fewest=-(-FEWEST_SAMPLES // preparation.n_samples))
    plans = pools.plans(BLOCK_WINDOWS, MOST_IDENTIFIED)
    scales = model.scales if model else None
    found, spectra, places = [], [], []
    with progress.task("Identifying modes", len(plans)) as advance:
        for _, plan in plans:
            if pool := pools.read(plan):
                scales = pool.windows.std(axis=(0, 2))[:, None] if scales is None else scales
                found.append(identify(pool.windows / scales, preparation))
                frequencies_hz, power = dsp.power_spectrum(
                    np.concatenate(pool.windows, axis=-1), preparation.sample_rate_hz, preparation.n_samples
                )
                spectra.append(power)
                places.append((pool.row, pool.time_s))
            advance(1)
    if not found or scales is None:
        raise InputError(
            f"{records.sources[0].name}: no record has {FEWEST_SAMPLES} samples that are sound on every channel. "
            "Check them with `spanwise inspect`, and choose the sound ones with the `channels` setting."
        )
    # The band-pass has poles of its own at its edges.
    inner_hz = preparation.band_hz[0] * 1.06, preparation.band_hz[1] / 1.06
    modes = detector.reader.modes if detector else common_modes(found, inner_hz)
    if detector:
        lowest_hz = modes.frequencies_hz[0] / 1.05
        if slow_hz := common_modes(found, (0, lowest_hz)).frequencies_hz.tolist():
            log.append(
                f"Not tracked: {', '.join(f'{each:.3g}' for each in slow_hz)} Hz, too faint or too slow for windows "
                f"of {preparation.window_s:g} s. A longer window_s may help."
            )
    tracked = None
    if model and detector:
        tracked = model.predict(records).to_frame().drop(columns=_VERDICTS + _NOVELTY * (not has_reference))
    band = dsp.band_bins(preparation.n_samples, preparation.sample_rate_hz, preparation.band_hz)
    return ModalAnalysis(
        preparation,
        records,
        modes.to_frame(preparation.names, scales),
        _identified(records, modes, found, places),
        tracked,
        model if detector else None,
        has_reference,
        frequencies_hz[band],
        np.median(spectra, axis=0)[:, band],
        {reason: sum(each.dropped[reason] for each in found) for reason in found[0].dropped},
        [*log, *pools.problems.values()],
    )


def _usable(records: Records, preparation: Preparation | None, log: list[str]) -> list[int]:
    """The rows that open and, if there is a preparation yet, fit it. The others go to `log`."""
    rows = []
    for row, (source, bounds) in enumerate(zip(records.sources, records.spans_s().tolist(), strict=True)):
        try:
            span = open_span(source, *bounds)
            if preparation:
                preparation.match(span.recording.channels, span.name)
                count_windows(span, preparation)
            rows.append(row)
        except InputError as error:
            log.append(str(error))
    if not rows:
        raise InputError(log[-1] if log else "analyse: there are no records. Give some.")
    return rows


def _adapted(start: WindowedModel, records: Records, preparation: Preparation) -> WindowedModel | None:
    """The model of the reference rows, or of all. None if they hold too few windows."""
    rows = records[records.is_reference] if records.is_reference.any() else records
    sampled = rows[evenly(len(rows), MIN_HEALTHY_WINDOWS)]
    spans = [open_span(source, *bounds) for source, bounds in zip(sampled.sources, sampled.spans_s(), strict=True)]
    if sum(count_windows(span, preparation) for span in spans) < MIN_HEALTHY_WINDOWS:
        return None
    return start.adapt(reference=rows)


def _identified(
    records: Records, modes: Modes, found: list[dsp.IdentifiedModes], places: list[tuple[int, float]]
) -> pd.DataFrame:
    identity = records.to_frame()[["recording", *records.covariates]]
    parts: list[pd.DataFrame] = []
    for each, (row, time_s) in zip(found, places, strict=True):
        own, theirs, mac = modes.match(each.frequencies_hz, each.shapes)
        measured = {
            "mode": own + 1,
            "frequency_hz": each.frequencies_hz[theirs],
            "sd_hz": each.frequency_errors_hz[theirs],
            "damping": each.damping[theirs],
            "mac": mac,
        }
        time = pd.to_datetime(time_s, unit="s", utc=True).round("ms")
        parts.append(pd.DataFrame({**identity.iloc[row].to_dict(), "part": len(parts) + 1, "time": time, **measured}))
    return pd.concat(parts, ignore_index=True)
