"""A structure's temperature: seasons, days and spells of weather, felt with a lag."""

import numpy as np
from pydantic import Field

from spanwise.simulate.chance import stream, waves
from spanwise.simulate.settings import NonNegative, Settings

_YEAR_H = 365.25 * 24
_COLDEST_H = 20 * 24
_WARMEST_HOUR = 14


class Weather(Settings):
    """The air. `seasonal_c` and `cycle_c` are amplitudes; `spells_c` is a standard deviation."""

    mean_c: float = Field(10.0, ge=-30, le=40)
    seasonal_c: float = Field(10.0, ge=-25, le=25)
    cycle_c: float = Field(5.0, ge=0, le=30)
    cycle_h: float = Field(24.0, ge=0.1)
    spells_c: float = Field(3.5, ge=0, le=10)
    lag_h: NonNegative = 4.0

    def temperature_c(self, seed: int, time_h: np.ndarray) -> np.ndarray:
        """The structure's temperature at each time, in hours since midnight on a first of January."""
        spell_rates, spells = waves(stream(seed, "weather"), (48, 720), 1)
        year, cycle = 2 * np.pi / _YEAR_H, 2 * np.pi / self.cycle_h
        rates = np.r_[year, cycle, spell_rates[0]]
        air = np.r_[
            -self.seasonal_c * np.exp(-1j * year * _COLDEST_H),
            self.cycle_c * np.exp(-1j * cycle * _WARMEST_HOUR),
            self.spells_c * spells[0],
        ]
        # Thermal mass is a first-order filter, which delays and shrinks each sinusoid.
        felt = air / (1 + 1j * rates * self.lag_h)
        return self.mean_c + (np.exp(1j * np.multiply.outer(time_h, rates)) @ felt).real
