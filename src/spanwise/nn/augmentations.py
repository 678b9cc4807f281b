"""Random changes to a batch of shape (n, n_channels, n_samples), drawn on its device by PyTorch's generator."""

import math
from collections.abc import Callable

import torch
from torch.nn import functional

from spanwise.nn.settings import AugmentationSettings

Change = Callable[[torch.Tensor, AugmentationSettings], torch.Tensor]
#: A made-up resonance's half-width, as shares of the Nyquist frequency: 0.15 to 1.5 Hz at 100 Hz.
RESONANCE_WIDTHS = (0.003, 0.03)


def _uniform(x: torch.Tensor, low: float, high: float, *shape: int) -> torch.Tensor:
    return torch.empty(len(x), *(shape or (1, 1)), device=x.device).uniform_(low, high)


def _log_uniform(x: torch.Tensor, low: float, high: float, *shape: int) -> torch.Tensor:
    return _uniform(x, math.log(low), math.log(high), *shape).exp()


def _cut(x: torch.Tensor, starts: torch.Tensor, length: int) -> torch.Tensor:
    return x.unfold(-1, length, 1)[torch.arange(len(x), device=x.device), :, starts]


def _shares_of_nyquist(x: torch.Tensor) -> torch.Tensor:
    return torch.fft.rfftfreq(x.shape[-1], 0.5, device=x.device)


def shift(x: torch.Tensor, settings: AugmentationSettings) -> torch.Tensor:
    """All channels move together. The end that runs out is reflected."""
    most = min(round(settings.shift_share * x.shape[-1]), x.shape[-1] - 1)
    starts = torch.randint(2 * most + 1, (len(x),), device=x.device)
    return _cut(functional.pad(x, (most, most), mode="reflect"), starts, x.shape[-1])


def scale(x: torch.Tensor, settings: AugmentationSettings) -> torch.Tensor:
    return x * _log_uniform(x, *settings.scale_range)


def mask(x: torch.Tensor, settings: AugmentationSettings) -> torch.Tensor:
    rows = (torch.rand(len(x), device=x.device) < settings.mask_chance).nonzero()[:, 0]
    if not len(rows):
        return x
    kept = (_shares_of_nyquist(x) - _uniform(rows, *settings.mask_range)).abs() > settings.mask_width / 2
    return x.index_copy(0, rows, torch.fft.irfft(torch.fft.rfft(x[rows]) * kept, x.shape[-1]))


def noise(x: torch.Tensor, settings: AugmentationSettings) -> torch.Tensor:
    """White, at one ratio to each channel's own power."""
    rms = torch.linalg.vector_norm(x, dim=-1, keepdim=True) / math.sqrt(x.shape[-1])
    return torch.addcmul(x, torch.randn_like(x), rms * 10 ** (-_uniform(x, *settings.noise_snr_db) / 20))


def dropout(x: torch.Tensor, settings: AugmentationSettings) -> torch.Tensor:
    n_bursts = -(-x.shape[-1] // settings.dropout_burst)
    kept = torch.rand(*x.shape[:2], n_bursts, device=x.device) >= _uniform(x, *settings.dropout_range)
    if settings.dropout_burst > 1:
        kept = kept[..., torch.arange(x.shape[-1], device=x.device) // settings.dropout_burst]
    return x * kept


def mix(x: torch.Tensor, settings: AugmentationSettings) -> torch.Tensor:
    """Other mode shapes: the channels are rotated into each other."""
    n_channels = x.shape[1]
    rotations = torch.linalg.qr(torch.randn(len(x), n_channels, n_channels)).Q.to(x.device)
    return rotations * _uniform(x, -1, 1, n_channels, 1).sign() @ x


def resonances(x: torch.Tensor, settings: AugmentationSettings) -> torch.Tensor:
    """Local damage: in a few narrow bands, motion along one pattern of the channels leaks into another."""
    n = settings.n_resonances
    into, out_of = functional.normalize(torch.randn(2, len(x), n, x.shape[1], device=x.device), dim=-1)
    offsets = _shares_of_nyquist(x) - _uniform(x, *settings.mask_range, n, 1)
    offsets = offsets / _log_uniform(x, *RESONANCE_WIDTHS, n, 1)
    gains = 2 * settings.resonance_gain * torch.polar(_uniform(x, 0, 1, n, 1), _uniform(x, 0, 2 * math.pi, n, 1))
    leaked = torch.fft.rfft(out_of @ x) * gains / (1 + 1j * offsets)
    return x + into.mT @ torch.fft.irfft(leaked, x.shape[-1])


def stretch(x: torch.Tensor, settings: AugmentationSettings) -> torch.Tensor:
    """Other natural frequencies: all rise or fall by one factor."""
    n_samples = x.shape[-1]
    places = torch.linspace(-1, 1, n_samples, device=x.device) * (1 + _uniform(x, -1, 1) * settings.stretch_share)
    grid = torch.stack([places, torch.zeros_like(places)], dim=-1)
    return functional.grid_sample(x[:, :, None], grid, "bicubic", "reflection", align_corners=True)[:, :, 0]


#: These make another structure of a window, so all its views get the same draw, and the encoder must notice them.
SHARED: dict[str, Change] = {"stretch": stretch, "mix": mix, "resonances": resonances}
#: The paper's five, in the order in which they are applied. The encoder must learn to ignore them.
SEPARATE: dict[str, Change] = {"shift": shift, "scale": scale, "mask": mask, "noise": noise, "dropout": dropout}


def changed(x: torch.Tensor, settings: AugmentationSettings, changes: dict[str, Change] = SEPARATE) -> torch.Tensor:
    """`x` after those of `changes` that the settings name."""
    for name, change in changes.items():
        if name in settings.augmentations:
            x = change(x, settings)
    return x


def views(x: torch.Tensor, settings: AugmentationSettings, n_views: int = 2) -> list[torch.Tensor]:
    """Views of each window. Short ones come from its two halves in turn, so that they have other traffic."""
    x = changed(x, settings, SHARED)
    n_samples = x.shape[-1]
    length = int(settings.view_share * n_samples)
    room = n_samples // 2 if length <= n_samples // 2 else n_samples
    made = []
    for view in range(n_views):
        starts = torch.randint(room - length + 1, (len(x),), device=x.device) + view % 2 * (n_samples - room)
        made.append(changed(x if length == n_samples else _cut(x, starts, length), settings))
    return made
