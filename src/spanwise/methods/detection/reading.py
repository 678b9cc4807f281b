"""Reads the modes' frequencies and shapes from a pool of windows."""

import numpy as np

from spanwise.features.examples import evenly
from spanwise.features.preparation import Preparation
from spanwise.features.signatures import STEP, levelled_spectra, signature, signature_axis
from spanwise.methods.detection.modes import Modes, common_modes, identify
from spanwise.methods.detection.regimes import Readings
from spanwise.methods.detection.shapes import modal_filters, peaks_and_shoulders, read_shapes
from spanwise.methods.detection.tracking import Tracker
from spanwise.records.stored import Array, Stored

#: Modes are identified in this many records, each of about this many windows where there are enough.
N_IDENTIFIED = 8
IDENTIFIED_WINDOWS = 16
#: A mode's zone is as wide as its own peak, this share of its frequency and this many bins together.
ZONE_DAMPINGS, ZONE_SHARE, ZONE_BINS = 1.2, 0.012, 1.5
#: The width of the peak from which a shape is read, as a share of the zone.
PEAK_SHARE = 0.65
#: Modes are kept this far inside the axis, so that they can move.
EDGE = 1.05


class Reader(Stored):
    """`filters` are the modal filters. Without them no shapes are read."""

    modes: Modes
    tracker: Tracker
    filters: Array | None = None

    def read(self, windows: np.ndarray, preparation: Preparation) -> Readings:
        """The reading of scaled windows. Its one regressor is their loudness, which softens real structures."""
        spectra = levelled_spectra(windows, preparation)
        return self._reading(windows, spectra, *self.tracker.measure(signature(spectra, preparation)), preparation)

    def _reading(
        self, windows: np.ndarray, spectra: np.ndarray, shifts: np.ndarray, errors: np.ndarray, preparation: Preparation
    ) -> Readings:
        shapes, blurs = np.zeros((len(shifts), 0), np.float32), np.ones(len(shifts))
        if self.filters is not None:
            shapes, blurs = read_shapes(self._matrices(spectra, shifts, preparation), self.filters)
        loudness = np.log(np.einsum("wcs,wcs->w", windows, windows) / windows[0].size + 1e-20).mean() / 2
        return Readings(shifts, errors, shapes, blurs, np.array([loudness], float))

    def _matrices(self, spectra: np.ndarray, shifts: np.ndarray, preparation: Preparation) -> np.ndarray:
        centres = self.modes.frequencies_hz * np.exp(shifts) * preparation.window_s
        return peaks_and_shoulders(spectra, centres, PEAK_SHARE * STEP * self.tracker.widths * centres)


def learn_reader(pools: list[np.ndarray], preparation: Preparation) -> tuple[Reader, list[Readings]] | None:
    """A reader from a sample of the reference's pools, and their readings. None if they show no mode."""
    axis_hz = signature_axis(preparation)
    spectra = [levelled_spectra(windows, preparation) for windows in pools]
    signatures = np.array([signature(each, preparation) for each in spectra])
    typical = _typical(signatures)
    n_records = int(np.clip(sum(len(pools[each]) for each in typical) // IDENTIFIED_WINDOWS, 3, N_IDENTIFIED))
    runs = np.array_split(
        typical, min(len(typical), max(n_records, len(typical) * len(pools[0]) // IDENTIFIED_WINDOWS))
    )
    records = (np.concatenate([pools[each] for each in runs[run]]) for run in evenly(len(runs), n_records))
    modes = common_modes((identify(each, preparation) for each in records), (axis_hz[0] * EDGE, axis_hz[-1] / EDGE))
    if not len(modes):
        return None

    bins = modes.frequencies_hz * preparation.window_s
    widths = np.sqrt((ZONE_DAMPINGS * modes.damping) ** 2 + ZONE_SHARE**2 + (ZONE_BINS / bins) ** 2) / STEP
    places = np.log(modes.frequencies_hz / axis_hz[0]) / STEP
    tracker = Tracker(template=signatures[typical].mean(axis=0), places=places, widths=widths)
    tracker, aligned = tracker.refined(signatures[typical])[0].refined(signatures)
    # A pool would match a template that holds its own noise too well.
    others = ((len(pools) * tracker.template - each) / (len(pools) - 1) for each in aligned)
    measured = [tracker.with_template(rest).measure(each) for rest, each in zip(others, signatures, strict=True)]

    reader = Reader(modes=modes, tracker=tracker)
    matrices = sum(reader._matrices(spectra[each], measured[each][0], preparation) for each in typical)
    reader = Reader(modes=modes, tracker=tracker, filters=modal_filters(np.asarray(matrices) / len(typical)))
    readings = zip(pools, spectra, measured, strict=True)
    return reader, [reader._reading(windows, each, *pair, preparation) for windows, each, pair in readings]


def relearn_reader(
    reader: Reader, pools: list[np.ndarray], channels: list[int], preparation: Preparation
) -> tuple[Reader, np.ndarray]:
    """A reader of the same frequencies from some of the channels.

    Also gives the variance that this adds to each shift in a pool of one window.
    """
    full = [reader.tracker.measure(signature(levelled_spectra(each, preparation), preparation)) for each in pools]
    signatures = [signature(levelled_spectra(each[:, channels], preparation), preparation) for each in pools]
    aligned = np.array([reader.tracker.aligned(each, *pair) for each, pair in zip(signatures, full, strict=True)])
    tracker = reader.tracker.with_template(aligned.mean(axis=0))
    others = ((aligned.sum(axis=0) - each) / max(1, len(pools) - 1) for each in aligned)
    measured = np.array(
        [tracker.with_template(rest).measure(each) for rest, each in zip(others, signatures, strict=True)]
    )
    gaps = np.abs(measured[:, 0] - [shifts for shifts, _ in full]) * np.sqrt([[len(each)] for each in pools])
    return Reader(modes=reader.modes, tracker=tracker), np.quantile(gaps, 0.85, axis=0) ** 2


def _typical(signatures: np.ndarray) -> np.ndarray:
    """The places of the pools that are most like the most typical one: all of a few, or a third of many."""
    # The lowest points are the noisiest, and hold the fewest modes.
    flat = (signatures * np.linspace(0, 1, signatures.shape[1], dtype=np.float32)[:, None] ** 2).reshape(
        len(signatures), -1
    )
    flat /= np.linalg.norm(flat, axis=1, keepdims=True) + 1e-20
    alike = flat @ flat.T
    np.fill_diagonal(alike, 0)
    n_kept = min(len(flat), max(12, len(flat) // 3))
    near = np.argsort(-alike[np.sort(alike, axis=1)[:, -n_kept:].sum(axis=1).argmax()])[:n_kept]
    return np.sort(np.argsort(-alike[near].sum(axis=0))[:n_kept])
