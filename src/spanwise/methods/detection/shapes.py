"""Mode shapes, read from how a resonance stands above its shoulders.

What traffic adds is smooth in frequency, or odd about the resonance, so it cancels. The phases of a shape follow
the load more than its real part does, and are left out.
"""

import numpy as np

#: The shoulders are this many times as wide as the peak.
SHOULDERS = 2.7
#: Keeps a modal filter from leaning on a direction that is all but silent.
FILTER_FLOOR = 0.005
#: No entry of a unit shape is trusted more closely than this: gains and mountings drift.
SHAPE_FLOOR = 0.004
#: A mode's distance counts in proportion up to about this, and logarithmically beyond.
KNEE = 0.5
#: The distance is at most this many times what is left once one sensor is ignored.
ONE_SENSOR = 1.6
#: With fewer channels, a change of shape cannot be told from a change of one sensor's gain.
FEWEST_CHANNELS = 3
LEAST_BLUR = 1e-4


def peaks_and_shoulders(spectra: np.ndarray, centres: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Real cross-spectra at and around each mode, shape (2, n_modes, n_channels, n_channels), of unit trace at it.

    `spectra` has shape (n_bins, n_channels, n_windows). `centres` and `widths` are in bins.
    """
    products = (spectra @ spectra.conj().swapaxes(1, 2)).real
    squared = ((np.arange(len(spectra)) - centres[:, None]) / widths[:, None]) ** 2
    kernels = np.exp(-np.minimum([squared, squared / SHOULDERS**2], 80) / 2)
    matrices = np.tensordot(kernels / kernels.sum(axis=2, keepdims=True), products, 1)
    return matrices / (np.trace(matrices[0], axis1=1, axis2=2)[:, None, None] + 1e-30)


def modal_filters(matrices: np.ndarray) -> np.ndarray:
    """For each mode, the mix of channels in which it stands highest above its shoulders."""
    peaks, shoulders = matrices
    whiteners = np.linalg.inv(np.linalg.cholesky(shoulders + FILTER_FLOOR * np.eye(peaks.shape[-1])))
    best = np.linalg.eigh(whiteners @ (peaks - shoulders) @ whiteners.swapaxes(1, 2))[1][..., -1]
    return (best[:, None] @ whiteners)[:, 0]


def read_shapes(matrices: np.ndarray, filters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Unit shapes, (n_modes, n_channels), and each mode's blur, to which the variance of its shape is proportional.

    The blur is the power at the resonance that is not of its shape, over the resonance's own.
    """
    excess = matrices[0] - matrices[1]
    shapes = (excess @ filters[..., None])[..., 0]
    shapes /= np.copysign(np.linalg.norm(shapes, axis=1) + 1e-30, np.vecdot(shapes, filters))[:, None]
    along, own = (np.vecdot(shapes, (each @ shapes[..., None])[..., 0]) for each in (matrices[0], excess))
    return shapes.astype(np.float32), np.maximum(1 - along, LEAST_BLUR) / np.maximum(own, 1e-3)


def fit_shapes(shapes: np.ndarray, blurs: np.ndarray) -> dict[str, np.ndarray]:
    """The mean and the precision of each mode's shape. A pool counts less where it hardly shows the mode."""
    n_pools, _, n_channels = shapes.shape
    usual = np.quantile(blurs, 0.6, axis=0)
    if n_channels < FEWEST_CHANNELS:
        return {"shapes": shapes[0], "shape_precisions": np.empty(0), "usual_blurs": usual}
    weights = np.minimum(usual / blurs, 1)[..., None]
    mean = (weights * shapes).sum(axis=0) / weights.sum(axis=0)
    deviations = ((shapes - mean) * np.sqrt(weights)).swapaxes(0, 1)
    # One stray shape must not make its direction cheap.
    lengths = np.linalg.norm(deviations, axis=2, keepdims=True) + 1e-12
    deviations *= np.minimum(1, 3 * np.quantile(lengths, 0.7, axis=1, keepdims=True) / lengths)
    covariance = deviations.swapaxes(1, 2) @ deviations / max(1, n_pools - 1)
    variances = np.diagonal(covariance, axis1=1, axis2=2)
    lent = np.clip(n_channels / n_pools, 0.1, 1) * (variances + 0.1 * variances.mean(axis=1, keepdims=True))
    covariance += (lent + SHAPE_FLOOR**2)[..., None] * np.eye(n_channels)
    return {"shapes": mean, "shape_precisions": np.linalg.inv(covariance).astype(np.float32), "usual_blurs": usual}


def shape_distance(shapes: np.ndarray, usual: np.ndarray, precisions: np.ndarray, noises: np.ndarray) -> float:
    """How far shapes lie from the usual ones. `noises` says how many times noisier than usual each mode is."""
    n_channels = shapes.shape[1]
    if n_channels < FEWEST_CHANNELS:
        return 0.0
    pulled, along = ((precisions @ each[..., None])[..., 0] for each in (shapes - usual, usual))
    squared = np.vecdot(shapes - usual, pulled)[:, None]
    # A wrong gain moves a unit shape within the plane of the usual shape and that channel's axis.
    size, shared = np.vecdot(usual, along)[:, None] + 1e-12, np.vecdot(usual, pulled)[:, None]
    across = np.maximum(np.diagonal(precisions, axis1=1, axis2=2) - along**2 / size, 1e-9)
    without = squared - shared**2 / size - (pulled - along * shared / size) ** 2 / across
    each = np.maximum(np.hstack([squared, without]), 0) / (n_channels * noises[:, None])
    distances = KNEE * np.expm1(np.log1p(each / KNEE).mean(axis=0))
    return float(np.sqrt(min(distances[0], ONE_SENSOR * distances[1:].min())))


def nearness(shapes: np.ndarray, residuals: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """For each channel, the correlation between how much each mode moves it and how much that mode has dropped.

    A loss of stiffness, or added mass, lowers most the modes that move most at its place. `shapes` are in the
    channels' own units. NaN where there are too few modes or channels to say.
    """
    weights = 1 / (errors**2 + 0.002**2)
    if np.count_nonzero(weights > weights.max() / 25) < 3 or shapes.shape[1] < 2:
        return np.full(shapes.shape[1], np.nan)
    motions = shapes**2 / (np.sum(shapes**2, axis=1, keepdims=True) + 1e-300)
    motions, drops = (each - np.average(each, axis=0, weights=weights) for each in (motions, -residuals))
    return (weights * drops) @ motions / np.sqrt(weights @ motions**2 * (weights @ drops**2) + 1e-300)
