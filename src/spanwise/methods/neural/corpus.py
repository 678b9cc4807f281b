"""A source's records as shards of examples, whatever their channels, rates and lengths. One shard is read at a time."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from spanwise.features.blocks import BLOCK_WINDOWS, Span, count_windows, open_span, prepare, read_blocks
from spanwise.features.choosing import MIN_WINDOW_SAMPLES, WINDOW_SAMPLES, choose_preparation
from spanwise.features.preparation import Preparation
from spanwise.features.quality import Fault
from spanwise.io import FileSource
from spanwise.methods.neural.inputs import Inputs, channel_groups
from spanwise.methods.neural.settings import FitSettings
from spanwise.methods.roles import HEALTHY, labels_of
from spanwise.records import InputError, Records, Source, progress
from spanwise.records.arrays import ArraySource, fingerprint

#: The samples in a shard: 160 MB.
SHARD_SAMPLES = 40_000_000
#: A part of a source is drawn in runs of so many windows, so that it comes from many recordings.
SAMPLE_RUN = 4


@dataclass(frozen=True)
class Run:
    """Some consecutive windows of a row."""

    row: int
    layout: int
    windows: range


class Corpus:
    """An example is one group of channels of one window. Rows that cannot be used are named in `log`.

    With `labelled`, only rows with a class are read. With `most_examples`, it is a sample of about that size.
    """

    def __init__(
        self, source: Records, settings: FitSettings, labelled: bool = False, most_examples: int | None = None
    ) -> None:
        self._source, self._settings, self._bounds = source, settings, source.spans_s()
        self.log: list[str] = []
        #: One for the rows of each structure that have the same channels and rate.
        self._layouts: list[Preparation] = []
        self._structures = structures = ["" if name is None else str(name) for name in source.column("structure")]
        self._classes = _numbered_classes(source, structures)
        self.n_classes = int(self._classes.max(initial=-1)) + 1
        if labelled and self.n_classes < 2:
            raise InputError(f"{settings.objective}: it needs a source with two or more labels. Add a `label` column.")
        rows = np.flatnonzero(self._classes >= 0) if labelled else np.arange(len(source))

        found, identity = self._survey(rows.tolist(), structures)
        self.n_samples = self._common_length(found)
        length = SAMPLE_RUN if most_examples or settings.corpus_share < 1 else BLOCK_WINDOWS
        runs = []
        for row, (layout, _) in found.items():
            windows = range(self._count(row, layout))
            runs += [Run(row, layout, windows[first : first + length]) for first in windows[::length]]
        if not runs:
            raise InputError(f"source: none of its records can be used. {self.log[0] if self.log else 'It is empty.'}")
        n_examples = sum(map(self._n_examples, runs))
        self._shards = self._dealt(runs, most_examples / n_examples if most_examples else settings.corpus_share)
        runs = [run for shard in self._shards for run in shard]
        self.n_shards = len(self._shards)
        self.n_windows = sum(len(run.windows) for run in runs)
        self.n_examples = sum(map(self._n_examples, runs))
        self.structures = sorted({structures[run.row] for run in runs})
        #: Changes with the files, the rows and the settings.
        self.digest = hashlib.sha256(f"{identity}{settings!r}".encode()).hexdigest()[:16]

    def shard(self, number: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Examples of shape (n, n_inputs, n_samples), and each one's class and structure."""
        examples, rows = self.examples(number)
        return examples, self._classes[rows], np.unique(self._structures, return_inverse=True)[1][rows]

    def examples(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        """A shard's examples, and the row that each is from."""
        by_layout = defaultdict(list)
        for run in self._shards[number]:
            by_layout[run.layout].append(run)
        most = sum(map(self._n_examples, self._shards[number]))
        examples = np.empty((most, self._settings.n_inputs, self.n_samples), np.float32)
        rows: list[int] = []
        for layout, runs in by_layout.items():
            made, made_from = self._read(self._layouts[layout], runs)
            examples[len(rows) : len(rows) + len(made)] = made
            rows += made_from.tolist()
        if len(rows) < 2:
            raise InputError(
                "source: a part of it has fewer than two sound windows. Give more records, and check them with "
                "`spanwise inspect`."
            )
        return examples[: len(rows)], np.array(rows)

    def _span(self, row: int) -> Span:
        return open_span(self._source.sources[row], *self._bounds[row])

    def _survey(self, rows: list[int], structures: list[str]) -> tuple[dict[int, tuple[int, float]], str]:
        """Each readable row's layout and duration, and a digest of them all."""
        found, identity = {}, hashlib.sha256()
        known: dict[tuple[object, ...], int] = {}
        # A source's channels are not the target's, and its window follows from the common length.
        choices = self._settings.model_copy(update={"channels": None, "window_s": None})
        with progress.task("Reading the source", len(rows)) as advance:
            for row in rows:
                try:
                    span = self._span(row)
                    names = tuple((channel.name, channel.unit) for channel in span.recording.channels)
                    key = (structures[row], names, round(span.sample_rate_hz, 3))
                    if key not in known:
                        self._layouts.append(choose_preparation([span], span.duration_s, choices))
                        known[key] = len(known)
                    found[row] = known[key], span.duration_s
                    facts = key, _version(self._source.sources[row]), span.first, span.n_samples, self._classes[row]
                    identity.update(repr(facts).encode())
                except InputError as error:
                    self.log.append(f"Source record set aside: {error}")
                advance(1)
        return found, identity.hexdigest()

    def _common_length(self, found: dict[int, tuple[int, float]]) -> int:
        """One length in samples for every layout: the setting's, or else what three rows in four can give."""
        settings = self._settings
        lengths = [seconds * self._layouts[layout].sample_rate_hz for layout, seconds in found.values()]
        wanted = settings.window_s * settings.sample_rate_hz if settings.window_s and settings.sample_rate_hz else None
        usual = min(WINDOW_SAMPLES, np.quantile(lengths or [0], 0.25, method="lower") + 1e-3)
        n_samples = max(MIN_WINDOW_SAMPLES, round(wanted) if wanted else int(usual))
        self._layouts = [each.model_copy(update={"n_samples": n_samples}) for each in self._layouts]
        return n_samples

    def _count(self, row: int, layout: int) -> int:
        try:
            return count_windows(self._span(row), self._layouts[layout])
        except InputError as error:
            self.log.append(f"Source record set aside: {error}")
            return 0

    def _n_examples(self, run: Run) -> int:
        n_channels = len(self._layouts[run.layout].channels)
        return len(run.windows) * len(channel_groups(n_channels, self._settings.n_inputs))

    def _dealt(self, runs: list[Run], share: float) -> list[list[Run]]:
        """A random `share` of the runs, dealt so that each shard is a fair sample of the source."""
        order = np.random.default_rng(self._settings.fit_seed).permutation(len(runs))
        runs = [runs[each] for each in order[: int(np.ceil(share * len(runs)))]]
        size = sum(map(self._n_examples, runs)) * self._settings.n_inputs * self.n_samples
        n_shards = min(len(runs), -(-size // SHARD_SAMPLES))
        return [sorted(runs[each::n_shards], key=lambda run: (run.row, run.windows[0])) for each in range(n_shards)]

    def _read(self, preparation: Preparation, runs: list[Run]) -> tuple[np.ndarray, np.ndarray]:
        """The sound examples of some runs of one layout, and the row of each."""
        parts, rows = [], []
        for row, own in groupby(runs, lambda run: run.row):
            chosen = np.concatenate([run.windows for run in own])
            try:
                blocks = read_blocks(row, self._span(row), preparation, chosen)
                parts += [prepare([block], preparation) for block in blocks]
                rows += [row] * len(chosen)
            except InputError as error:
                # One file that is damaged beyond its header must not end hours of training.
                self.log.append(f"Source record set aside: {error}")
        if not parts:
            return np.empty((0, self._settings.n_inputs, self.n_samples)), np.empty(0, int)
        windows, faults = (np.concatenate(each) for each in zip(*parts, strict=True))
        # Strong motion looks clipped or spiky, and does no harm here.
        absent = np.isin(faults, (Fault.MISSING, Fault.FLAT))
        windows[absent] = 0
        del parts
        mean_squares = np.einsum("wcs,wcs->c", windows, windows, dtype=float) / windows[:, 0].size
        windows /= np.where(mean_squares > 0, np.sqrt(mean_squares), 1)[:, None].astype(np.float32)
        band = np.divide(preparation.band_hz, preparation.sample_rate_hz)
        settings = self._settings
        inputs = Inputs.learn(windows, tuple(band), settings.n_inputs, settings.whiten, settings.compression)
        sound = absent[:, inputs.groups].mean(axis=-1) < 0.5
        return inputs(windows)[sound], np.array(rows)[sound.nonzero()[0]]


def _numbered_classes(source: Records, structures: list[str]) -> np.ndarray:
    """One number for each label of each structure, since a label means something else on another. Else -1."""
    numbers: dict[tuple[str, str], int] = {}
    labels = [
        HEALTHY if label is None and ref else label
        for label, ref in zip(labels_of(source), source.is_reference, strict=True)
    ]
    pairs = zip(structures, labels, strict=True)
    return np.array(
        [-1 if label is None else numbers.setdefault((name, str(label)), len(numbers)) for name, label in pairs], int
    )


def _version(source: Source) -> object:
    """What changes when a source's samples do."""
    if isinstance(source, FileSource):
        stat = source.path.stat()
        return source.key, stat.st_size, stat.st_mtime_ns
    return fingerprint(source.samples) if isinstance(source, ArraySource) else source.key
