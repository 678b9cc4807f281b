"""What an adapted model remembers of its structure, as waveforms, so that it can learn again without the files."""

from collections import Counter

import numpy as np

from spanwise.features.choosing import PreparationSettings
from spanwise.features.examples import Examples, Training, each_class
from spanwise.features.noise import with_noise
from spanwise.features.preparation import Preparation
from spanwise.features.quality import Fault
from spanwise.methods.gathering import Gatherer, pick_preparation, window_budget
from spanwise.methods.roles import Classes, Label, Roles, labels_of, one_structure, reference_label
from spanwise.records import InputError
from spanwise.records.stored import Stored

MOST_LOG_LINES = 200
SCARCE_SHOTS = 2
NOISY_SHOTS = 200
MOST_DRAWS = 4


class Memory(Stored):
    """A bounded sample of one structure's prepared windows, and what they are."""

    structure: str | None
    preparation: Preparation
    classes: tuple[Label, ...]
    healthy: Label | None
    covariates: tuple[str, ...]
    #: The survey and the name of each numbered recording.
    recordings: tuple[tuple[str, str], ...]
    #: When the numbered recordings were made, where that is known, in seconds since 1970.
    times_s: dict[int, float]
    reference: Examples
    shots: Examples
    unlabelled: Examples
    log: tuple[str, ...]

    @property
    def healthy_class(self) -> int | None:
        return self.classes.index(self.healthy) if self.healthy in self.classes else None

    def scales(self) -> np.ndarray:
        """Each channel's RMS in the reference, or else in the shots. Shape (n_channels, 1)."""
        windows = (self.reference if len(self.reference) else self.shots).windows
        mean_squares = np.einsum("wcs,wcs->c", windows, windows, dtype=float) / windows[:, 0].size
        return np.sqrt(mean_squares)[:, None].astype(np.float32)

    def training(self, channels: list[int], snr_db: float, seed: int) -> Training:
        """The scaled windows of some of the channels, with noise added unless `snr_db` is infinite."""
        rate_hz, band_hz = self.preparation.sample_rate_hz, self.preparation.band_hz
        scales, random = self.scales()[channels], np.random.default_rng(seed)

        def prepared(examples: Examples) -> Examples:
            windows = examples.windows[:, channels] / scales
            if np.isfinite(snr_db) and len(windows):
                windows = with_noise(windows, snr_db, rate_hz, band_hz, random)
            return examples.model_copy(update={"windows": windows})

        # Each shot under several draws of the noise, so that the classifier does not learn one draw.
        n_draws = np.clip(NOISY_SHOTS // max(1, len(self.shots)), 1, MOST_DRAWS) if np.isfinite(snr_db) else 1
        shots = self.shots.take(np.repeat(np.arange(len(self.shots)), n_draws))
        surveys = np.unique(["", *(survey for survey, _ in self.recordings)], return_inverse=True)[1]
        return Training(
            prepared(self.reference),
            prepared(shots),
            prepared(self.unlabelled),
            len(self.classes),
            self.healthy_class,
            surveys[1:] - 1,
            rate_hz,
            band_hz,
            np.array([self.times_s.get(number, np.nan) for number in range(len(self.recordings))]),
        )


def remember(roles: Roles, settings: PreparationSettings, healthy: Label | None, old: Memory | None) -> Memory:
    """Read the given rows, and join them to what an adapted model already holds."""
    structure = one_structure(roles, old.structure if old else None)
    preparation = old.preparation if old else pick_preparation(roles, settings)
    on_reference = reference_label(roles.reference)
    named = (healthy, on_reference, old.healthy if old else None)
    healthy = next((label for label in named if label is not None), None)
    old_labels = [old.classes[each] for each in old.shots.classes] if old else []
    new_labels = labels_of(roles.shots)
    has_reference = bool(len(roles.reference) or (old and len(old.reference)))
    classes = Classes.name(old_labels + new_labels, healthy, has_reference)

    covariates = old.covariates if old else tuple((roles.reference + roles.shots).covariates)
    numbers = {name: number for number, name in enumerate(old.recordings)} if old else {}
    gatherer = Gatherer(preparation, list(covariates), numbers, list(old.log) if old else [])
    gathered = {
        "reference": gatherer.gather("reference", roles.reference),
        "shots": gatherer.gather("shots", roles.shots, classes.indices(new_labels)),
        "unlabelled": gatherer.gather("unlabelled", roles.unlabelled),
    }
    _spare_scarce_shots(*gathered["shots"], classes.labels, preparation.names, gatherer.log)
    kept = _sound_channels(gathered["reference"][1], *gathered["shots"], preparation.names, gatherer.log)
    sets = {role: _sound_windows(role, *pair, kept, preparation.names, gatherer.log) for role, pair in gathered.items()}
    if old:
        for role in ("reference", "unlabelled"):
            if not len(getattr(roles, role)):
                sets[role] = _with_channels(getattr(old, role), kept)
        earlier = _with_channels(old.shots, kept).model_copy(update={"classes": classes.indices(old_labels)})
        sets["shots"] = _bounded(
            _without(earlier, sets["shots"]).joined(sets["shots"]), window_budget("shots", preparation)
        )
        # Relabelling may have emptied a class.
        labels = [classes.labels[each] for each in sets["shots"].classes]
        classes = Classes.name(labels, healthy, has_reference)
        sets["shots"] = sets["shots"].model_copy(update={"classes": classes.indices(labels)})
    # A shot that had shaped the metric would look easier than it is when held out.
    sets["unlabelled"] = _without(sets["unlabelled"], sets["shots"])
    return Memory(
        structure=structure,
        preparation=preparation.with_channels(kept),
        classes=classes.labels,
        healthy=classes.healthy,
        covariates=covariates,
        recordings=tuple(numbers),
        times_s=(old.times_s if old else {}) | gatherer.times_s,
        log=tuple(dict.fromkeys(gatherer.log))[-MOST_LOG_LINES:],
        **sets,
    )


def _spare_scarce_shots(
    shots: Examples, faults: np.ndarray, labels: tuple[Label, ...], names: list[str], log: list[str]
) -> None:
    """Clear, in place, the blemishes of a class's only shots. One spike must not cost the model a sensor."""
    scarce = np.bincount(shots.classes)[shots.classes] <= SCARCE_SHOTS
    for window, channel in np.argwhere(scarce[:, None] & np.isin(faults, (Fault.CLIPPED, Fault.SPIKES, Fault.GAP))):
        problem = f"{Fault(faults[window, channel]).words} in {names[channel]}"
        log.append(f"A shot of {labels[shots.classes[window]]} is used although it has a fault ({problem}). Add more.")
        faults[window, channel] = Fault.NONE


def _sound_channels(
    reference_faults: np.ndarray, shots: Examples, shot_faults: np.ndarray, names: list[str], log: list[str]
) -> list[int]:
    """The channels that work in most of the reference and of every class, and leave each of them a window."""
    groups = [reference_faults, *(shot_faults[shots.classes == each] for each in np.unique(shots.classes))]
    kept = np.ones(len(names), bool)
    for faults in filter(len, groups):
        while kept.any():
            shares = (faults > 0).mean(axis=0) * kept
            if shares.max() <= 0.5 and not faults[:, kept].any(axis=1).all():
                break
            worst = shares.argmax()
            kept[worst] = False
            where = "the reference" if faults is reference_faults else "a class"
            problem = f"{_commonest(faults[:, worst])} in {shares[worst]:.0%} of the windows of {where}"
            log.append(f"Channel {names[worst]} is not used: {problem}.")
    if not kept.any():
        raise InputError(f"adapt: no channel is sound. {log[-1]} Check the records with `spanwise inspect`.")
    return np.flatnonzero(kept).tolist()


def _sound_windows(
    role: str, examples: Examples, faults: np.ndarray, kept: list[int], names: list[str], log: list[str]
) -> Examples:
    for channel in kept:
        if n_faulty := np.count_nonzero(faults[:, channel]):
            problem = f"{_commonest(faults[:, channel])} in {names[channel]}"
            log.append(f"Set aside {n_faulty} of {len(faults)} windows of the {role}: {problem}.")
    return _with_channels(examples.take(~faults[:, kept].any(axis=1)), kept)


def _commonest(faults: np.ndarray) -> str:
    return Fault(Counter(faults[faults > 0].tolist()).most_common(1)[0][0]).words


def _with_channels(examples: Examples, channels: list[int]) -> Examples:
    if len(channels) == examples.windows.shape[1]:
        return examples
    return examples.model_copy(update={"windows": examples.windows[:, channels]})


def _without(examples: Examples, others: Examples) -> Examples:
    """The examples whose samples are not also among `others`."""
    seen = {window[:, ::16].tobytes() for window in others.windows}
    return examples.take(np.array([window[:, ::16].tobytes() not in seen for window in examples.windows], bool))


def _bounded(shots: Examples, budget: int) -> Examples:
    return shots.take(each_class(shots.classes, budget // max(1, len(np.unique(shots.classes)))))
