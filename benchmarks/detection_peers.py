"""The usual detectors: modal frequencies by subspace identification, then a Mahalanobis or a neighbours' distance."""

from pathlib import Path

import numpy as np

from spanwise import Records, dsp
from spanwise.methods.detection.modes import Modes

BAND_HZ = (2.0, 30.0)
MOST_POLES = 24
N_NEIGHBOURS = 5


def identified(records: Records, path: Path) -> np.ndarray:
    """Each record's modes as a frequency and then a shape, padded with zeros. Kept in `path`, and resumed there."""
    shape = (len(records), MOST_POLES, 1 + len(records.sources[0].open().channels))
    table = np.lib.format.open_memmap(path, "r+" if path.exists() else "w+", np.complex64, shape)
    for row in np.flatnonzero(table[:, 0, 0] == 0):
        recording = records.sources[row].open()
        modes = dsp.identify_modes(recording.read(0, recording.n_samples), recording.sample_rate_hz, BAND_HZ)
        table[row, : len(modes)] = np.column_stack([modes.frequencies_hz, modes.shapes])[:MOST_POLES]
    return table


def frequencies(table: np.ndarray, modes: Modes, scales: np.ndarray) -> np.ndarray:
    """The logarithms of the known modes' frequencies in each record, NaN where one was not found."""
    logs = np.full((len(table), len(modes)), np.nan)
    for row, found in enumerate(np.asarray(table)):
        found = found[found[:, 0] != 0]
        own, theirs, _ = modes.match(found[:, 0].real, found[:, 1:] / scales.ravel())
        logs[row, own] = np.log(found[theirs, 0].real)
    return logs


def mahalanobis(reference: np.ndarray, rows: np.ndarray, trimmed: float = 0.0) -> np.ndarray:
    """The distance in the features that a row has, per feature. A share of outliers may be left out of the fit."""
    kept = np.ones(len(reference), bool)
    for _ in range(3 if trimmed else 1):
        mean, covariance = np.nanmean(reference[kept], axis=0), _filled_covariance(reference[kept])
        own = _distances(reference, mean, covariance)
        kept = own <= np.quantile(own, 1 - trimmed)
    return _distances(rows, mean, covariance)


def neighbours(reference: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The mean distance to the nearest reference records, in standardised features."""
    from sklearn.impute import KNNImputer
    from sklearn.metrics.pairwise import nan_euclidean_distances

    mean, spread = np.nanmean(reference, axis=0), np.nanstd(reference, axis=0)
    known, rows = KNNImputer().fit_transform((reference - mean) / spread), (rows - mean) / spread
    parts = (nan_euclidean_distances(part, known) for part in np.array_split(rows, len(rows) // 1000 + 1))
    return np.concatenate([np.partition(part, N_NEIGHBOURS)[:, :N_NEIGHBOURS].mean(axis=1) for part in parts])


def _filled_covariance(rows: np.ndarray) -> np.ndarray:
    """The covariance of rows with gaps, by expectation and maximisation."""
    gaps = np.isnan(rows)
    filled = np.where(gaps, np.nanmean(rows, axis=0), rows)
    patterns, which = np.unique(gaps, axis=0, return_inverse=True)
    doubt = np.zeros((rows.shape[1],) * 2)
    for _ in range(30):
        mean, covariance = filled.mean(axis=0), np.cov(filled.T) + doubt / len(rows)
        doubt[:] = 0
        for number, gap in enumerate(patterns):
            members = np.flatnonzero(which == number)
            gain = np.linalg.solve(covariance[np.ix_(~gap, ~gap)], covariance[np.ix_(~gap, gap)])
            filled[np.ix_(members, gap)] = mean[gap] + (rows[np.ix_(members, ~gap)] - mean[~gap]) @ gain
            left = covariance[np.ix_(gap, gap)] - covariance[np.ix_(gap, ~gap)] @ gain
            doubt[np.ix_(gap, gap)] += len(members) * left
    return covariance


def _distances(rows: np.ndarray, mean: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    gaps, offsets = np.isnan(rows), np.nan_to_num(rows - mean)
    # A feature that is missing is given so much variance that it says nothing.
    widened = covariance + 1e6 * gaps[:, None] * np.diag(np.diag(covariance))
    squared = np.vecdot(offsets, np.linalg.solve(widened, offsets[..., None])[..., 0])
    return np.sqrt(squared / np.maximum((~gaps).sum(axis=1), 1))
