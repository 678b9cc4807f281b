"""What a model does to every recording before it looks at it."""

from dataclasses import dataclass

import numpy as np

from spanwise import dsp
from spanwise.records import Channel, InputError
from spanwise.records.stored import Stored
from spanwise.records.units import conversion_factor


@dataclass(frozen=True)
class Match:
    """Where a recording holds the model's channels, and the factors that bring them to the model's units."""

    places: list[int] | slice
    factors: np.ndarray | None

    def apply(self, samples: np.ndarray) -> np.ndarray:
        chosen = samples[self.places]
        return chosen if self.factors is None else chosen * self.factors[:, None]


class Preparation(Stored):
    """The channels, rate, band and window that a model works with.

    `n_stored_channels` and `places` say where its channels lie in a file that names none.
    """

    channels: tuple[Channel, ...]
    places: tuple[int, ...]
    n_stored_channels: int
    sample_rate_hz: float
    band_hz: tuple[float, float]
    n_samples: int

    @property
    def window_s(self) -> float:
        return self.n_samples / self.sample_rate_hz

    @property
    def names(self) -> list[str]:
        return [channel.name for channel in self.channels]

    def with_channels(self, kept: list[int]) -> "Preparation":
        return self.model_copy(
            update={
                "channels": tuple(self.channels[k] for k in kept),
                "places": tuple(self.places[k] for k in kept),
            }
        )

    def match(self, channels: tuple[Channel, ...], name: str) -> Match:
        """Find the model's channels by name, or by place where either side has no names."""
        if len(channels) == self.n_stored_channels and channels == self.channels:
            return Match(slice(None), None)
        if all(channel.named for channel in (*channels, *self.channels)):
            places = find_channels(self.names, channels, name)
        elif len(channels) == self.n_stored_channels:
            places = list(self.places)
        else:
            raise InputError(
                f"{name}: it has {len(channels)} channels, and the model's records have {self.n_stored_channels}. "
                "Use records from the same sensors, or adapt a model to these."
            )
        factors = []
        for wanted, place in zip(self.channels, places, strict=True):
            factor = conversion_factor(channels[place].unit, wanted.unit)
            if factor is None:
                raise InputError(
                    f"{name}: channel {wanted.name} is in {channels[place].unit}, which does not convert to the "
                    f"model's {wanted.unit}. Export it in the model's unit."
                )
            factors.append(factor)
        return Match(
            slice(None) if places == list(range(len(channels))) else places,
            None if all(factor == 1 for factor in factors) else np.array(factors),
        )

    def n_raw_samples(self, sample_rate_hz: float, name: str) -> int:
        """How many samples at a recording's own rate make one window."""
        if sample_rate_hz < 2 * self.band_hz[1]:
            raise InputError(
                f"{name}: at {sample_rate_hz:g} Hz it cannot hold the model's band, up to {self.band_hz[1]:g} Hz. "
                "Check its rate, or adapt a model with a lower band_hz."
            )
        return round(self.window_s * sample_rate_hz)

    def condition(self, raw: np.ndarray, sample_rate_hz: float) -> np.ndarray:
        """Resample and band-pass finite windows, each on its own, to float32 of shape (..., n_samples)."""
        # The offset goes first and at full precision: a strain gauge's can be a million times its vibration.
        centred = (raw - raw[..., :1]).astype(np.float32, copy=False)
        windows = dsp.resample(centred, sample_rate_hz, self.sample_rate_hz)[..., : self.n_samples]
        if shortfall := self.n_samples - windows.shape[-1]:
            windows = np.pad(windows, [(0, 0)] * (raw.ndim - 1) + [(0, shortfall)], mode="edge")
        return dsp.band_pass(windows, self.sample_rate_hz, self.band_hz)


def find_channels(names: list[str], channels: tuple[Channel, ...], source_name: str) -> list[int]:
    """The places of the named channels. Letter case and spacing count only where they tell two apart."""
    have = [channel.name for channel in channels]
    if have == names:
        return list(range(len(names)))
    plain = [_plain(each) for each in have]
    places = []
    for wanted in names:
        found = [place for place, each in enumerate(have) if each == wanted] or [
            place for place, each in enumerate(plain) if each == _plain(wanted)
        ]
        if len(found) != 1:
            raise InputError(
                f"{source_name}: it has {'several channels' if found else 'no channel'} named {wanted!r} "
                f"(it has {', '.join(have[:12])}{', ...' * (len(have) > 12)}). Use records with the model's "
                "channels, or adapt with the `channels` setting to choose those that all files share."
            )
        places += found
    return places


def _plain(name: str) -> str:
    return "".join(name.casefold().split())
