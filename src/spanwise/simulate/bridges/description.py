"""What describes a bridge. A TOML file holds the same names.

Axes: x along the deck from its start, y across from its centre line, z up.
"""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from spanwise.records import InputError
from spanwise.simulate.settings import Fraction, NonNegative, Positive, Settings
from spanwise.simulate.weather import Weather

HEALTHY = "healthy"
MAX_CHANNELS = 64
MAX_SAMPLES = 2**20

#: Along, across and vertical in N/m; then roll, pitch and yaw in N·m/rad.
Springs = tuple[NonNegative, NonNegative, NonNegative, NonNegative, NonNegative, NonNegative]
Factor = Annotated[float, Field(ge=1e-4, le=1e6)]
Name = Annotated[str, Field(pattern=r"^\w[\w.-]*$", max_length=60)]


class Deck(Settings):
    """A prismatic beam. Bearings sit `depth_m` / 2 below its axis, and sensors as far above it."""

    length_m: float = Field(ge=0.1, le=2000)
    width_m: float = Field(gt=0, le=100)
    depth_m: float = Field(ge=0, le=20)
    mass_kg_m: Positive
    roll_inertia_kg_m: Positive
    axial_n: Positive
    vertical_n_m2: Positive
    lateral_n_m2: Positive
    torsion_n_m2: Positive


class Pier(Settings):
    """A rectangular column on an elastic footing. Its thickness is along the deck."""

    height_m: float = Field(ge=0.01, le=300)
    thickness_m: float = Field(ge=0.001, le=50)
    width_m: float = Field(ge=0.001, le=100)
    modulus_pa: Positive = 35e9
    density_kg_m3: Positive = 2500.0
    footing_kg: NonNegative = 0.0
    footing: Springs = (2e9, 2e9, 4e9, 2e10, 5e9, 1e10)


class Support(Settings):
    """A line of bearings, on a pier or straight on the ground, turned by `skew_deg` in plan."""

    x_m: NonNegative
    bearing: Springs = (1e8, 2e9, 1e10, 5e10, 0.0, 0.0)
    skew_deg: float = Field(0.0, ge=-60, le=60)
    pier: Pier | None = None


class Sensor(Settings):
    """An accelerometer on the deck, or on the cap of the pier nearest to `x_m`."""

    name: Name
    x_m: NonNegative
    y_m: float = 0.0
    direction: Literal["longitudinal", "transverse", "vertical"] = "vertical"
    on: Literal["deck", "pier"] = "deck"


class Crack(Settings):
    """The fractions of the deck's rigidities that are lost over a length centred on `x_m`."""

    x_m: NonNegative
    length_m: Positive
    vertical: Fraction = 0.0
    lateral: Fraction = 0.0
    torsion: Fraction = 0.0


class Mass(Settings):
    """A mass on the deck."""

    x_m: NonNegative
    y_m: float = 0.0
    mass_kg: Positive


class SupportChange(Settings):
    """Factors on the six springs of a support's bearing or footing. Supports count from 1."""

    support: int = Field(ge=1)
    part: Literal["bearing", "footing"] = "bearing"
    factors: tuple[Factor, Factor, Factor, Factor, Factor, Factor]


class State(Settings):
    """A label and the damage that it stands for. `severity` scales all of that damage."""

    label: Name
    cracks: tuple[Crack, ...] = ()
    masses: tuple[Mass, ...] = ()
    supports: tuple[SupportChange, ...] = ()
    severity: float = Field(1.0, ge=0, le=16)


class Behaviour(Settings):
    """How the structure responds to amplitude, temperature and time.

    A mode's damping is `damping`, plus `support_damping` times the share of its energy in the springs.
    Well above `loud_m_s2`, damping is multiplied by `loud_damping` and frequencies fall by `loud_softening`.
    Frost multiplies the deck's rigidity by up to `frost_deck` and the springs by up to `frost_supports`.
    The wanders are standard deviations of the logarithm of stiffness from day to day.
    """

    damping: float = Field(0.006, ge=0.001, le=0.2)
    support_damping: float = Field(0.025, ge=0, le=0.3)
    loud_m_s2: Positive = 0.02
    loud_damping: float = Field(1.8, ge=1, le=3)
    loud_softening: float = Field(0.005, ge=0, le=0.05)
    deck_per_c: float = Field(-0.002, ge=-0.02, le=0.02)
    supports_per_c: float = Field(-0.005, ge=-0.05, le=0.05)
    frost_deck: float = Field(1.25, ge=1, le=5)
    frost_supports: float = Field(2.0, ge=1, le=100)
    deck_wander: float = Field(0.003, ge=0, le=0.2)
    supports_wander: float = Field(0.02, ge=0, le=1)


class Traffic(Settings):
    """Vehicles on the deck and in lanes under it, wind, and the ground's own tremor.

    `swing_db` is the standard deviation of the level over hours. `variety` scales how far the lanes' shares
    and the vehicles' spectra drift.
    """

    on_deck_per_hour: float = Field(60.0, ge=0, le=10_000)
    under_per_hour: float = Field(600.0, ge=0, le=10_000)
    lanes_under_m: tuple[NonNegative, ...] = Field((), max_length=12)
    speed_m_s: float = Field(15.0, ge=1, le=60)
    vehicle_kg: Positive = 1500.0
    heavy_share: Fraction = 0.15
    swing_db: float = Field(4.0, ge=0, le=15)
    variety: float = Field(1.0, ge=0, le=3)
    wind_n: NonNegative = 55.0
    tremor_m_s2: NonNegative = 1.2e-4


class Shaker(Settings):
    """A table that carries every support, and moves with band-limited random acceleration."""

    band_hz: tuple[Positive, Positive] = (5.0, 110.0)
    rms_m_s2: Positive = 0.2
    swing_db: float = Field(1.5, ge=0, le=15)


class Instruments(Settings):
    """The flaws of sound sensors and their logger. Each size is a standard deviation or an RMS."""

    noise_m_s2: NonNegative = 1e-5
    gain_drift: float = Field(0.005, ge=0, le=0.5)
    tilt_deg: float = Field(0.2, ge=0, le=10)
    clock_skew_s: float = Field(1e-4, ge=0, le=0.1)
    hum_hz: Positive = 50.0
    hum_m_s2: NonNegative = 1e-5
    dropouts_per_hour: float = Field(0.2, ge=0, le=1000)


class Bridge(Settings):
    """A structure, its sensors, its damage states and its surroundings. A shaker replaces the traffic."""

    name: Name
    sample_rate_hz: float = Field(100.0, ge=10, le=2000)
    deck: Deck
    supports: tuple[Support, ...] = Field(min_length=1, max_length=12)
    sensors: tuple[Sensor, ...] = Field(min_length=1, max_length=MAX_CHANNELS)
    states: tuple[State, ...] = ()
    behaviour: Behaviour = Behaviour()
    weather: Weather = Weather()
    traffic: Traffic = Traffic()
    shaker: Shaker | None = None
    instruments: Instruments = Instruments()

    @property
    def labels(self) -> list[str]:
        """`healthy`, then the damage states."""
        return [HEALTHY, *(state.label for state in self.states)]

    def state(self, state: str | State) -> State:
        """The state of that label. A `State` is checked against this bridge and returned."""
        if isinstance(state, State):
            if misfit := self._misfit(state):
                raise InputError(f"{self.name}: {misfit}. Correct the state.")
            return state
        if state not in self.labels:
            raise InputError(f"{self.name}: no state is called {state!r}. Use: {', '.join(self.labels)}.")
        return (State(label=HEALTHY), *self.states)[self.labels.index(state)]

    def _misfit(self, state: State) -> str | None:
        places: tuple[Crack | Mass, ...] = (*state.cracks, *state.masses)
        if any(place.x_m > self.deck.length_m for place in places):
            return f"state {state.label} lies beyond the end of the deck"
        for change in state.supports:
            if change.support > len(self.supports):
                return f"state {state.label} changes support {change.support} of {len(self.supports)}"
            if change.part == "footing" and not self.supports[change.support - 1].pier:
                return f"state {state.label} changes the footing of a support with no pier"
        return None

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        deck, places = self.deck, [support.x_m for support in self.supports]
        gaps = [after - before for before, after in pairwise(places)]
        if places[-1] > deck.length_m or min(gaps, default=deck.length_m) < deck.length_m / 200:
            raise ValueError("supports must be apart, in order of x_m, and within the deck's length")
        for sensor in self.sensors:
            if sensor.x_m > deck.length_m or abs(sensor.y_m) > deck.width_m / 2:
                raise ValueError(f"sensor {sensor.name} is off the deck")
            if sensor.on == "pier" and not any(support.pier for support in self.supports):
                raise ValueError(f"sensor {sensor.name} is on a pier, but there is none")
        if len({sensor.name for sensor in self.sensors}) < len(self.sensors):
            raise ValueError("two sensors share a name")
        if len(set(self.labels)) < len(self.labels):
            raise ValueError(f"two states share a label ({HEALTHY} is always there, and is not listed)")
        for state in self.states:
            if misfit := self._misfit(state):
                raise ValueError(misfit)
        if max(self.traffic.lanes_under_m, default=0) > deck.length_m:
            raise ValueError("a lane passes beyond the end of the deck")
        if self.shaker and not self.shaker.band_hz[0] < self.shaker.band_hz[1] <= self.sample_rate_hz / 2:
            raise ValueError("the shaker's band must rise, and end by half the sample rate")
        return self
