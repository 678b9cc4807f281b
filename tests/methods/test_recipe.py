"""The fast recipe against a slow, literal one."""

import frames
import numpy as np
from scipy import linalg

import spanwise
from spanwise import dsp


def log_matrices(vectors):
    directions = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    matrices = np.einsum("bit,bjt->bij", directions, directions.conj()) / vectors.shape[-1] + 1e-4 * np.eye(
        vectors.shape[1]
    )
    values, bases = np.linalg.eigh(matrices)
    return np.einsum("bik,bk,bjk->bij", bases, np.log(values), bases.conj())


def literal_scores(reference, shots, classes, unlabelled, test):
    def vectors(x):
        x = dsp.band_pass(x.astype(float), 100, (0.5, 30)) / scale
        cut = np.stack([x[:, start : start + 256] for start in range(0, 2048 - 255, 64)], axis=-1)
        return np.fft.rfft(cut * np.hanning(257)[:-1, None], axis=1)[:, 2:77].swapaxes(0, 1)

    def features(windows):
        rows, (above, right) = [], np.triu_indices(4, 1)
        for x in windows:
            logs = log_matrices(whitener @ vectors(x))
            diagonal, off = np.einsum("bii->bi", logs).real, np.sqrt(2) * logs[:, above, right]
            rows.append(np.hstack([diagonal - diagonal.mean(axis=1, keepdims=True), off.real, off.imag]).ravel())
        return np.array(rows)

    scale = np.sqrt(np.mean(dsp.band_pass(reference.astype(float), 100, (0.5, 30)) ** 2, axis=(0, 2)))[:, None]
    whitener = np.array(
        [linalg.expm(-mean / 2) for mean in np.mean([log_matrices(vectors(x)) for x in reference], axis=0)]
    )
    varying = [
        weight * (part - part.mean(axis=0))
        for weight, part in [(1, features(reference)), *((0.5, features(each)) for each in unlabelled)]
    ]
    _, singular, directions = np.linalg.svd(np.vstack(varying), full_matrices=False)
    floor = 0.3 * np.mean(singular**2)
    damp = np.eye(directions.shape[1]) - directions.T * (1 - np.sqrt(floor / (singular**2 + floor))) @ directions
    fitted, targets = features(shots) @ damp, np.eye(3)[classes]
    centred = fitted - fitted.mean(axis=0)
    gram = centred @ centred.T
    dual = np.linalg.solve(gram + 0.01 * gram.diagonal().mean() * np.eye(len(gram)), targets - targets.mean(axis=0))
    return (features(test) @ damp - fitted.mean(axis=0)) @ centred.T @ dual


def test_cross_spectral_is_the_recipe():
    reference, shots = (
        frames.vibration("healthy", 20, seed=9),
        np.concatenate([frames.vibration(each, 3) for each in frames.STATES]),
    )
    unlabelled = [frames.vibration(state, 4, seed=3) for state in ("cracked", "settled")]
    test = np.concatenate([frames.vibration(state, 2, seed=1) for state in [*frames.STATES, "new"]])
    classes = np.repeat([0, 1, 2], 3)

    def wrap(x, **columns):
        return spanwise.Records.from_array(x, 100, **columns)

    model = spanwise.method("cross-spectral", healthy=0).adapt(
        wrap(reference),
        wrap(shots, label=classes),
        wrap(np.concatenate(unlabelled), recording=np.repeat(["a", "b"], 4)),
    )
    logits = np.log(model.predict(wrap(test)).to_frame()[["p_0", "p_1", "p_2"]].to_numpy())
    logits -= logits.mean(axis=1, keepdims=True)
    expected = literal_scores(reference, shots, classes, unlabelled, test)
    assert np.allclose(logits * expected.std() / logits.std(), expected, atol=2e-3)
