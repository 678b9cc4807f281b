"""What every reader must do, and how each must fail."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import format_samples as samples
import numpy as np
import pytest

from spanwise.io import describe, read
from spanwise.io.readers import FORMATS, format_of
from spanwise.records import InputError

X = samples.signal()
# Text has no length or checksum to show a cut between two rows; nor has miniSEED, between two records.
OPEN_ENDED = (samples.csv, samples.lvm, samples.miniseed, samples.miniseed3, samples.mat4, samples.mat5)


@pytest.fixture(scope="module", params=samples.WRITERS, ids=lambda writer: writer.__name__)
def written(request, tmp_path_factory):
    """A writer, its file, and the samples in it."""
    if request.param is samples.mdf:
        pytest.importorskip("asammdf")
    path = tmp_path_factory.mktemp("format") / f"deck{samples.WRITERS[request.param]}"
    request.param(path, X)
    return request.param, path, X[:1] if request.param in samples.ONE_CHANNEL else X


def source_of(path):
    return read(path, sample_rate_hz=100 if path.suffix == ".npy" else None).sources[0]


def test_every_format_has_a_sample():
    assert all(set(each.suffixes) & set(samples.WRITERS.values()) for each in FORMATS)


def test_samples_and_rate_come_through(written):
    _, path, x = written
    recording = source_of(path).open()
    assert (recording.sample_rate_hz, recording.n_samples, recording.times_s) == (100, x.shape[1], None)
    assert len({channel.name for channel in recording.channels}) == len(x)
    assert recording.format == format_of(path).name.removeprefix("a ")
    whole = recording.read(0, recording.n_samples)
    assert whole.dtype in (np.float32, np.float64)
    np.testing.assert_allclose(whole, x, atol=1e-6)


def test_spans_from_threads_equal_the_whole(written):
    recording = pickle.loads(pickle.dumps(source_of(written[1]))).open()
    edges = [0, 1, 1, 149, 150, 201, 400, 599, 600]
    with ThreadPoolExecutor(4) as pool:
        spans = list(pool.map(recording.read, edges, edges[1:]))
    np.testing.assert_array_equal(np.concatenate(spans, axis=1), recording.read(0, 600))


def test_nothing_is_written_beside_the_file(written):
    _, path, _ = written
    before = path.read_bytes()
    describe(source_of(path))
    assert list(path.parent.iterdir()) == [path] and path.read_bytes() == before


def test_a_channel_can_be_selected(written):
    _, path, x = written
    name = source_of(path).open().channels[-1].name
    recording = read(path, select=name).sources[0].open()
    np.testing.assert_allclose(recording.read(0, 600), x[-1:], atol=1e-6)


def outcome(path, content):
    """The samples of a file, or None if it is refused as it should be."""
    path.write_bytes(content)
    try:
        recording = source_of(path).open()
        return recording.read(0, recording.n_samples)
    except InputError as error:
        assert str(error).startswith(f"{path}: ") and str(error).endswith(".") and "\n" not in str(error)
        return None


def test_a_cut_off_file_is_refused_or_gives_only_true_samples(written, tmp_path):
    writer, path, x = written
    whole = path.read_bytes()
    cuts = [0, 1, *np.random.default_rng(0).integers(2, int(0.9 * len(whole)), 14)]
    results = [outcome(tmp_path / f"{cut}{path.name}", whole[:cut]) for cut in cuts]
    accepted = [result for result in results if result is not None]
    assert len(accepted) <= (4 if writer in OPEN_ENDED else 0)
    for result in accepted:
        known = ~np.isnan(result)
        np.testing.assert_allclose(result[known], x[: len(result), : result.shape[1]][known], atol=1e-6)


def test_a_mangled_file_ends_in_samples_or_one_clear_line(written, tmp_path):
    _, path, _ = written
    random = np.random.default_rng(1)
    n_refused = 0
    for trial in range(24):
        content = bytearray(path.read_bytes())
        # Headers are where damage does the most, and they come first.
        start = random.integers(len(content) if trial % 2 else 256)
        length = random.choice([1, 4, 64])
        content[start : start + length] = random.bytes(length) if trial % 3 else b""
        n_refused += outcome(tmp_path / f"{trial}{path.name}", content) is None
    assert n_refused
    assert outcome(tmp_path / path.name, random.bytes(3000)) is None


def test_reading_npy_imports_no_other_format(tmp_path):
    np.save(tmp_path / "a.npy", X)
    script = (
        "import sys, spanwise.io as io; io.read(sys.argv[1]).sources[0].open().read(0, 9); "
        "print(*{name.partition('.')[0] for name in sys.modules})"
    )
    done = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True, check=True)
    unwanted = {"scipy", "h5py", "nptdms", "pymseed", "soundfile", "python_calamine", "asammdf", "charset_normalizer"}
    assert "numpy" in done.stdout.split() and not unwanted & set(done.stdout.split())
