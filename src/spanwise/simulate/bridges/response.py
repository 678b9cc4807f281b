"""One recording: the loads, through the modes, as the instruments see them."""

import numpy as np
from scipy import fft

from spanwise.simulate.bridges import instruments
from spanwise.simulate.bridges.description import Bridge, State
from spanwise.simulate.bridges.excitation import add_product, excite
from spanwise.simulate.bridges.modes import Modes, solve

# The response is periodic, so its start holds the ringing of its end. That part is thrown away.
_LEAD_IN_S = 15.0
_LOUDNESS_BLOCK_S = 2.0
# Few enough for the processor's cache, and enough to fill its vector registers in the transform.
_MODES_AT_ONCE = 4


def synthesise(
    bridge: Bridge, state: State, seed: int, time_h: float, temperature_c: float, n_samples: int
) -> np.ndarray:
    """Accelerations in m/s², float32 of shape (n_channels, n_samples)."""
    n_padded = fft.next_fast_len(n_samples + int(_LEAD_IN_S * bridge.sample_rate_hz), real=True)
    modes = solve(bridge, state, temperature_c, (seed, time_h))
    loads = excite(bridge, modes, seed, time_h, n_padded)
    forces = loads.modal
    add_product(forces, modes.participation, loads.ground)
    frequencies_hz = fft.rfftfreq(n_padded, 1 / bridge.sample_rate_hz).astype(np.float32)
    sensing = instruments.sensing(bridge, modes.frame, seed, time_h)
    spectra = fft.rfft((sensing @ modes.settled).astype(np.float32) @ loads.ground)

    # Equivalent linearisation: the louder a moment, the more of its force meets a softer, more damped bridge.
    loudness, behaviour = _loudness(bridge, modes, forces), bridge.behaviour
    for first in range(0, len(forces), _MODES_AT_ONCE):
        some = slice(first, first + _MODES_AT_ONCE)
        natural_hz, damping, loud = modes.frequencies_hz[some], modes.damping[some], forces[some] * loudness
        forces[some] -= loud
        modal = _accelerate(forces[some], frequencies_hz, natural_hz, damping)
        softer_hz = natural_hz * (1 - behaviour.loud_softening)
        modal += _accelerate(loud, frequencies_hz, softer_hz, damping * behaviour.loud_damping)
        add_product(spectra.view(np.float32), sensing @ modes.shapes[:, some], modal.view(np.float32))

    return np.ascontiguousarray(instruments.record(spectra, n_padded, bridge, seed, time_h)[:, -n_samples:])


def _accelerate(forces: np.ndarray, f: np.ndarray, natural_hz: np.ndarray, damping: np.ndarray) -> np.ndarray:
    """The spectrum of each mode's acceleration."""
    spectra, squared = fft.rfft(forces), f**2
    transfer = np.empty(len(f), np.complex64)
    for spectrum, mode_hz, ratio in zip(spectra, natural_hz.tolist(), damping.tolist(), strict=True):
        elastic, viscous = squared - mode_hz**2, 2 * ratio * mode_hz * f
        scale = squared / (elastic**2 + viscous**2)
        transfer.real, transfer.imag = elastic * scale, viscous * scale
        spectrum *= transfer
    return spectra


def _loudness(bridge: Bridge, modes: Modes, forces: np.ndarray) -> np.ndarray:
    """From 0 to 1 at each sample, by the deck's acceleration were that moment's forces to last."""
    n_block = int(_LOUDNESS_BLOCK_S * bridge.sample_rate_hz)
    n_modes, n_samples = forces.shape
    n_blocks = n_samples // n_block
    # Differences leave out the weight of vehicles, which bends the deck but hardly shakes it.
    blocks = forces[:, : n_blocks * n_block].reshape(n_modes, n_blocks, n_block)
    steps = blocks[..., 1::3] - blocks[..., :-1:3]
    power = np.einsum("mbs,mbs->mb", steps, steps) / (2 * steps.shape[-1])
    resonant_gain = np.pi * modes.frequencies_hz / (2 * modes.damping * bridge.sample_rate_hz)
    level_m_s2 = np.sqrt(resonant_gain @ power / (bridge.deck.mass_kg_m * bridge.deck.length_m))
    share = level_m_s2 / (level_m_s2 + bridge.behaviour.loud_m_s2)
    return np.interp(np.arange(n_samples), n_block * (np.arange(n_blocks) + 0.5), share).astype(np.float32)
