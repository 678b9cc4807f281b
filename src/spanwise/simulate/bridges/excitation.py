"""What shakes a bridge during one recording. No draw here depends on the bridge's state."""

from dataclasses import dataclass

import numpy as np
from scipy import fft
from scipy.linalg import blas

from spanwise.simulate.bridges.description import Bridge, Shaker
from spanwise.simulate.bridges.modes import Modes
from spanwise.simulate.chance import coloured_noise, drift, stream, white_spectra

_GRAVITY_M_S2 = 9.81
#: The periods over which traffic drifts. They set how much harder later recordings are than interleaved ones.
_HOURS = (2.5, 18.0)
_N_PATH_POINTS = 129
_N_GUSTS = 3
_N_TREMORS = 12

_HEAVY_FACTOR = 12.0
#: A tyre's dynamic force as a share of its static one, on a fair road.
_ROUGHNESS = 0.03
_ROAD_SPEED_M_S = 25.0
_PASSAGE_S = 6.0
_WAVE_SPEED_M_S = 200.0
_WAVE_REACH_M = 25.0
_TREMOR_HZ = 6.0
#: The ground's acceleration 1 m from a wheel, per newton of dynamic force.
_GROUND_M_S2_N = 1e-6
#: The push of a vehicle's wake on the deck, per newton of its weight.
_AIR_N_N = 0.005


@dataclass(frozen=True, eq=False)
class Loads:
    """Forces on the deck as modal forces (n_modes, n_samples), and the ground's acceleration under each
    support (n_supports × 3, n_samples). Both are filled in place."""

    modal: np.ndarray
    ground: np.ndarray


def excite(bridge: Bridge, modes: Modes, seed: int, time_h: float, n_samples: int) -> Loads:
    """The loads of the recording that starts at `time_h`."""
    loads = Loads(
        np.zeros((len(modes.frequencies_hz), n_samples), np.float32),
        np.zeros((3 * len(bridge.supports), n_samples), np.float32),
    )
    if bridge.shaker:
        _shake(loads, bridge, bridge.shaker, seed, time_h)
    else:
        road = _Road(bridge, modes, seed, time_h, loads)
        road.add_background()
        road.add_vehicles_on_deck()
        road.add_vehicles_under()
    return loads


def add_product(total: np.ndarray, pattern: np.ndarray, signals: np.ndarray) -> None:
    """``total += pattern @ signals`` for C-ordered float32 signals, with no temporary as large as they are."""
    blas.sgemm(1.0, signals.T, pattern.T, beta=1.0, c=total.T, overwrite_c=True)


def _shake(loads: Loads, bridge: Bridge, shaker: Shaker, seed: int, time_h: float) -> None:
    n_samples = loads.ground.shape[1]
    frequencies_hz = fft.rfftfreq(n_samples, 1 / bridge.sample_rate_hz)
    low_hz, high_hz = shaker.band_hz
    level, tilt, *axes = drift(seed, "shaker", time_h, _HOURS, 7)
    shape = (np.maximum(frequencies_hz, low_hz) / low_hz) ** (0.15 * tilt)
    shape *= (frequencies_hz >= low_hz) & (frequencies_hz <= high_hz)
    rms = shaker.rms_m_s2 * 10 ** (shaker.swing_db * level / 20) * np.exp(0.2 * np.array(axes))
    # The table is driven upwards. It also slides, yaws and pitches a little, which wakes the other modes.
    paths = np.concatenate(
        [
            [[0.3, 0, 0, 0, 0], [0, 0.3, 0, 0.3 * arm, 0], [0, 0, 1, 0, 0.3 * arm]]
            for arm in (2 * support.x_m / bridge.deck.length_m - 1 for support in bridge.supports)
        ]
    )
    table = coloured_noise(stream(seed, f"shaker at {time_h}"), len(axes), n_samples, shape)
    np.matmul((paths * rms).astype(np.float32), table, out=loads.ground)


class _Road:
    """The traffic of one hour, whose level, lanes and spectrum have drifted to where they are."""

    def __init__(self, bridge: Bridge, modes: Modes, seed: int, time_h: float, loads: Loads) -> None:
        self.bridge, self.traffic, self.modes, self.loads = bridge, bridge.traffic, modes, loads
        self.seed, self.time_h = seed, time_h
        self.rate_hz, self.n_samples = bridge.sample_rate_hz, loads.modal.shape[1]
        self.rng = stream(seed, f"traffic at {time_h}")
        self.drifts: dict[str, np.ndarray] = {}
        # Busiest in mid-afternoon; a fifth of that before dawn.
        self.busy = 1 + 0.67 * np.cos(2 * np.pi * (time_h - 15) / 24)

    def add_background(self) -> None:
        """The tremor of distant sources, and gusts on the deck. Where both act drifts over the hours."""
        wind, tremor = self._levels("background", 2)
        ground, f = self.loads.ground, fft.rfftfreq(self.n_samples, 1 / self.rate_hz)
        # Each source reaches each support by a path of its own.
        n_paths = len(ground) * _N_TREMORS
        usual = stream(self.seed, "paths of tremor").standard_normal(n_paths)
        paths = (usual + 0.15 * self._drift("paths of tremor", n_paths)).reshape(-1, _N_TREMORS)
        paths *= self.traffic.tremor_m_s2 * tremor / np.sqrt(np.mean(paths**2) * _N_TREMORS)
        # Soil absorbs the high frequencies of what comes from afar.
        shape = f * np.exp(-f / (_TREMOR_HZ * np.exp(0.1 * self._drift("pitch of tremor", 1))))
        np.matmul(paths.astype(np.float32), coloured_noise(self.rng, _N_TREMORS, self.n_samples, shape), out=ground)

        deck = self.bridge.deck
        along, across = np.tanh(0.5 * self._drift("gusts", 2 * _N_GUSTS)).reshape(2, -1)
        shapes = self.modes.along_deck(deck.length_m * (np.arange(_N_GUSTS) + 0.5 + along / 2) / _N_GUSTS)
        lift = shapes[:, 2] + deck.width_m / 2 * across[:, None] * shapes[:, 3]
        pattern = (self.traffic.wind_n * wind * np.r_[shapes[:, 1], lift].T).astype(np.float32)
        np.matmul(pattern, coloured_noise(self.rng, 2 * _N_GUSTS, self.n_samples, _turbulence(f)), out=self.loads.modal)

    def add_vehicles_on_deck(self) -> None:
        """Moving loads in two lanes: weight, the tyres' response to the road, and a blow at each joint."""
        deck = self.bridge.deck
        shapes = self.modes.along_deck(np.linspace(0, deck.length_m, _N_PATH_POINTS))
        shares, pace, (level,) = self._shares("deck", 2), self._drift("pace", 1)[0], self._levels("deck", 1)
        for side, share, offset in zip((1, -1), shares, self._drift("wheel paths", 2), strict=True):
            y_m = side * deck.width_m * (0.2 + 0.1 * np.tanh(offset))
            path = (shapes[:, 2] + y_m * shapes[:, 3])[::side].T.astype(np.float32)
            speed_m_s = self.traffic.speed_m_s * np.exp(0.15 * pace)
            n_longest = int(deck.length_m / (0.75 * speed_m_s) * self.rate_hz) + 2
            starts, weights_n = self._arrivals(self.traffic.on_deck_per_hour * share, n_longest)
            for start, weight_n in zip(starts, weights_n, strict=True):
                n_steps = max(2, int(n_longest * self.rng.uniform(0.6, 1)))
                steps = np.arange(max(0, -start), min(n_steps, self.n_samples - start))
                if len(steps):
                    since_s = steps / self.rate_hz
                    left_s = n_steps / self.rate_hz - since_s
                    tyres = self._tyres("deck", 1, len(steps))[0].real
                    blows = self.rng.lognormal(1.0, 0.6) * (np.exp(-since_s / 0.15) + np.exp(-left_s / 0.15))
                    # The axles come on and leave one after another.
                    aboard = np.tanh(since_s / 0.3) ** 2 * np.tanh(left_s / 0.3) ** 2
                    force_n = -weight_n * (aboard + _ROUGHNESS * level * tyres * (1 + blows))
                    point, between = np.divmod(steps * (_N_PATH_POINTS - 1) / n_steps, 1)
                    before, after = path[:, point.astype(int)], path[:, point.astype(int) + 1]
                    self.loads.modal[:, start + steps[0] : start + steps[-1] + 1] += force_n * (
                        before + between * (after - before)
                    )

    def add_vehicles_under(self) -> None:
        """Bursts of ground waves at each support, and of air pressure on the soffit."""
        lanes_m, n_steps = self.traffic.lanes_under_m, int(_PASSAGE_S * self.rate_hz)
        if not lanes_m:
            return
        shares, half_m = self._shares("under", len(lanes_m)), self.bridge.deck.width_m / 2
        ground_level, air_level = self._levels("under", 2)
        times_s = np.linspace(-_PASSAGE_S / 2, _PASSAGE_S / 2, n_steps, dtype=np.float32)
        fade, turbulence = np.hanning(n_steps) ** 0.5, _turbulence(fft.rfftfreq(n_steps, 1 / self.rate_hz))
        supports_m = np.array([support.x_m for support in self.bridge.supports])
        pressures_n = np.zeros((len(lanes_m), 2, self.n_samples), np.float32)
        for lane, (x_m, share) in enumerate(zip(lanes_m, shares, strict=True)):
            y_m = (1 if lane < len(lanes_m) / 2 else -1) * _ROAD_SPEED_M_S * times_s
            gains, delays = _ground_waves(supports_m - x_m, y_m, self.rate_hz)
            gains = (ground_level * _GROUND_M_S2_N * fade * gains).astype(np.complex64)
            arriving = np.maximum(np.arange(n_steps) - delays[:, None], 0)[:, None]
            # A wake lifts the deck, and pushes more on the edge that it is nearer to.
            air = np.exp(-((y_m / (half_m + 6)) ** 2)) * np.stack([np.ones_like(y_m), np.tanh(y_m / half_m)])
            starts, weights_n = self._arrivals(self.traffic.under_per_hour * share, n_steps)
            tyres = self._tyres(f"lane {lane}", len(starts), n_steps) * self._bumps(len(starts), times_s)
            wakes = coloured_noise(self.rng, len(starts), n_steps, turbulence)
            for start, weight_n, tyre, wake in zip(starts.tolist(), weights_n.tolist(), tyres, wakes, strict=True):
                waves = gains * (_ROUGHNESS * weight_n * tyre).take(arriving)
                _overlay(self.loads.ground, start, waves.real.reshape(-1, n_steps))
                _overlay(pressures_n[lane], start, air * (weight_n * wake))
        shapes = self.modes.along_deck(np.array(lanes_m))
        pushed = air_level * _AIR_N_N * np.stack([shapes[:, 2], half_m * shapes[:, 3] - 0.3 * shapes[:, 1]], axis=1)
        add_product(self.loads.modal, np.concatenate(pushed).T, pressures_n.reshape(-1, self.n_samples))

    def _bumps(self, n_vehicles: int, times_s: np.ndarray) -> np.ndarray:
        """Factors on the tyres' force: each vehicle meets a bump near the bridge, and a few meet it hard."""
        when, size = self.rng.standard_normal((2, n_vehicles, 1), dtype=np.float32)
        return 1 + np.exp(0.8 * size - 0.5 - np.minimum(((times_s - 0.4 * when) / 0.12) ** 2, 30))

    def _arrivals(self, per_hour: float, n_steps: int) -> tuple[np.ndarray, np.ndarray]:
        """The first sample and the weight of each vehicle, those already passing at the start included."""
        n_vehicles = self.rng.poisson(per_hour * self.busy * (self.n_samples + n_steps) / self.rate_hz / 3600)
        heavy = self.rng.random(n_vehicles) < self.traffic.heavy_share
        masses_kg = self.traffic.vehicle_kg * np.where(heavy, _HEAVY_FACTOR, 1)
        weights_n = _GRAVITY_M_S2 * masses_kg * self.rng.lognormal(0, 0.4, n_vehicles)
        return self.rng.integers(1 - n_steps, self.n_samples, n_vehicles), weights_n

    def _tyres(self, lane: str, n_vehicles: int, n_steps: int) -> np.ndarray:
        """Analytic signals with real parts of about unit RMS, each with its own body and axle resonance."""
        n_padded = fft.next_fast_len(max(n_steps, 64))
        f = fft.rfftfreq(n_padded, 1 / self.rate_hz).astype(np.float32)
        hop, tilt = self._drift(f"tyres of {lane}", 2).tolist()
        own = self.rng.standard_normal((3, n_vehicles, 1), dtype=np.float32)
        body = _resonance(f, 2.5 * np.exp(0.25 * own[0]), 0.25)
        axle = _resonance(f, 12 * np.exp(0.15 * own[1] + 0.15 * hop), 0.15)
        shape = (0.3 * body + axle) / (1 + (f / 15) ** 2) * (0.2 + f / 10) ** (0.3 * own[2] + 0.4 * tilt)
        shape *= n_padded / np.sqrt(np.sum(shape**2, axis=1, keepdims=True))
        return fft.ifft(white_spectra(self.rng, n_vehicles, len(f)) * shape, n_padded)[:, :n_steps]

    def _drift(self, purpose: str, n_values: int) -> np.ndarray:
        if purpose not in self.drifts:
            self.drifts[purpose] = drift(self.seed, purpose, self.time_h, _HOURS, n_values)
        return self.traffic.variety * self.drifts[purpose]

    def _shares(self, road: str, n_lanes: int) -> np.ndarray:
        weights = np.exp(self._drift(f"lanes {road}", n_lanes))
        return weights / weights.sum()

    def _levels(self, road: str, n_sources: int) -> np.ndarray:
        swings = drift(self.seed, f"levels {road}", self.time_h, _HOURS, n_sources)
        return 10 ** (self.traffic.swing_db * swings / 20)


def _ground_waves(along_m: np.ndarray, y_m: np.ndarray, rate_hz: float) -> tuple[np.ndarray, np.ndarray]:
    """A passing source's Rayleigh wave at each support: gains (n_supports, 3, n_steps), delays in samples."""
    dx, dy = np.broadcast_arrays(along_m[:, None], -y_m)
    distance_m = np.sqrt(dx**2 + dy**2 + 4)
    # The horizontal motion is radial, and a quarter of a cycle from the vertical.
    orbit = np.stack([0.7j * dx / distance_m, 0.7j * dy / distance_m, np.ones_like(dx)], axis=1)
    gains = orbit * (np.exp(-distance_m / _WAVE_REACH_M) / np.sqrt(distance_m))[:, None]
    return gains, np.rint(np.abs(along_m) / _WAVE_SPEED_M_S * rate_hz).astype(int)


def _turbulence(f: np.ndarray) -> np.ndarray:
    """Kolmogorov's amplitude spectrum of pressure, level below the largest eddies."""
    return (1 + (f / 2) ** 2) ** (-7 / 12)


def _resonance(f: np.ndarray, natural_hz: np.ndarray, damping: float) -> np.ndarray:
    squared = (f / natural_hz) ** 2
    return squared / np.sqrt((1 - squared) ** 2 + 4 * damping**2 * squared)


def _overlay(total: np.ndarray, start: int, burst: np.ndarray) -> None:
    first, last = max(start, 0), min(start + burst.shape[1], total.shape[1])
    total[:, first:last] += burst[:, first - start : last - start]
