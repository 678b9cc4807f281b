"""A trained encoder, made quick to run."""

import numpy as np
import torch

from spanwise.nn.encoders import Encoder


class Embedder:
    """From windows of shape (n, n_inputs, n_samples) to (n, n_features), as arrays."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder.eval()

    @torch.inference_mode()
    def __call__(self, windows: np.ndarray) -> np.ndarray:
        # One at a time: kernels round differently for other sizes of batch, and an answer must not depend on that.
        return np.concatenate([self._encoder(window[None]).numpy() for window in torch.as_tensor(windows)])
