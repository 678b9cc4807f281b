"""What is particular to each binary format."""

import tracemalloc
from datetime import UTC, datetime

import format_samples as samples
import h5py
import numpy as np
import pandas as pd
import pytest
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat

from spanwise.features.timebase import evenly_sampled
from spanwise.io import describe, read
from spanwise.records import InputError

X = samples.signal()
T = np.arange(600) / 100


def opened(path, **options):
    return read(path, **options).sources[0].open()


def whole(recording):
    return recording.read(0, recording.n_samples)


def names(recording):
    return [channel.name for channel in recording.channels]


def write_tdms(path, *channels):
    with TdmsWriter(path) as writer:
        writer.write_segment([ChannelObject(*channel) for channel in channels])
    return path


def test_tdms_applies_every_scaling(tmp_path):
    properties = {"wf_increment": 0.01, "unit_string": "g", "NI_Number_Of_Scales": np.uint32(2)}
    for scale, (slope, intercept, source) in enumerate([(2.0, 1.0, 0xFFFFFFFF), (10.0, 0.0, 0)]):
        properties |= {
            f"NI_Scale[{scale}]_Scale_Type": "Linear",
            f"NI_Scale[{scale}]_Linear_Slope": slope,
            f"NI_Scale[{scale}]_Linear_Y_Intercept": intercept,
            f"NI_Scale[{scale}]_Linear_Input_Source": np.uint32(source),
        }
    recording = opened(write_tdms(tmp_path / "a.tdms", ("g", "a", np.array([1, 2, 3], "i2"), properties)))
    assert whole(recording).tolist() == [[30, 50, 70]]
    assert (recording.channels[0].unit, recording.channels[0].quantity) == ("g", "acceleration")


def test_tdms_channels_that_start_apart_are_aligned(tmp_path):
    def timing(start):
        return {"wf_increment": 0.01, "wf_start_time": np.datetime64(f"2024-03-14T10:00:{start}")}

    path = write_tdms(
        tmp_path / "a.tdms", ("g", "a", X[0, :500], timing("00")), ("g", "b", X[0, 50:550], timing("00.5"))
    )
    aligned = evenly_sampled(opened(path), "a")
    np.testing.assert_array_equal(whole(aligned), [X[0, 50:500]] * 2)
    assert aligned.start_time == datetime(2024, 3, 14, 10, 0, 0, 500000, UTC)


def test_tdms_groups_of_like_size_must_be_chosen(tmp_path):
    path = write_tdms(tmp_path / "a.tdms", *[(f"run {n}", "a", X[n], {"wf_increment": 0.01}) for n in (0, 1)])
    with pytest.raises(InputError, match=r"'run 0', 'run 1'.*--select"):
        opened(path)
    (tmp_path / "records.csv").write_text("file,select\na.tdms,run 1\na.tdms,run 0\n")
    records = read(tmp_path)
    np.testing.assert_array_equal([whole(source.open())[0] for source in records.sources], X[::-1])
    assert not records[0].overlaps(records[1]).any() and len(set(records.column("recording"))) == 2


def test_tdms_takes_the_fast_channels_unless_a_slow_one_is_named(tmp_path):
    slow = ("g", "air", X[1, :6], {"wf_increment": 1.0, "wf_xunit_string": "s"})
    path = write_tdms(tmp_path / "a.tdms", slow, ("g", "deck", X[0], {"wf_increment": 0.01}))
    assert names(opened(path)) == ["deck"] and "air" in opened(path).notes[0]
    assert opened(path, select="air").sample_rate_hz == 1


def test_tdms_time_channel_gives_the_rate(tmp_path):
    stamps = np.datetime64("2024-03-14T10") + np.arange(600) * np.timedelta64(10, "ms")
    recording = opened(write_tdms(tmp_path / "a.tdms", ("g", "When", stamps, {}), ("g", "a", X[0], {})))
    assert (names(recording), recording.sample_rate_hz, recording.start_time) == (["a"], 100, samples.BEGAN)


def test_tdms_spectrum_is_refused(tmp_path):
    path = write_tdms(tmp_path / "a.tdms", ("g", "psd", X[0], {"wf_increment": 0.5, "wf_xunit_string": "Hz"}))
    with pytest.raises(InputError, match="spectrum"):
        opened(path)
    assert describe(read(path).sources[0])["sample_rate_hz"] is None


def test_miniseed_gap_is_missing_samples(tmp_path):
    samples.miniseed(tmp_path / "a.mseed", X, pieces=[(0, 200), (260, 600)])
    recording = opened(tmp_path / "a.mseed")
    assert np.flatnonzero(np.isnan(whole(recording)[0])).tolist() == list(range(200, 260))
    np.testing.assert_allclose(whole(recording)[:, 260:], X[:, 260:], atol=1e-6)
    assert recording.start_time == samples.BEGAN and "gap" in recording.notes[0]


@pytest.mark.parametrize("writer", [samples.uff, samples.uff_binary])
def test_uff_names_the_damaged_set(tmp_path, writer):
    writer(tmp_path / "a.uff", X)
    content = (tmp_path / "a.uff").read_bytes()
    (tmp_path / "b.uff").write_bytes(content[:-900] + content[-900:].replace(content[-900:-500], b""))
    with pytest.raises(InputError, match=r"b\.uff: .*(set 2|'s2').*again"):
        opened(tmp_path / "b.uff")


@pytest.mark.parametrize(
    ("variables", "expected_names"),
    [
        ({"t": T, "a": X[0], "b": X[1], "gain": 2.0}, ["a", "b"]),
        ({"X097_DE_time": X[0], "X097_FE_time": X[1], "fs": 100}, ["X097_DE_time", "X097_FE_time"]),
        ({"table": np.column_stack([T, *X])}, ["ch1", "ch2"]),
        ({"out": {"time": T, "signals": {"values": X.T, "dimensions": 2}}}, ["ch1", "ch2"]),
        ({"acc": X, "dt": 0.01, "channel_names": ["north", "south"], "modes": np.ones((2, 30))}, ["north", "south"]),
        ({"a": {"data": X[0], "fs": 100}, "b": {"data": X[1], "fs": 100}}, ["a", "b"]),
        ({"acc": X.T, "time_ms": T * 1000}, ["ch1", "ch2"]),
    ],
)
def test_matlab_layouts(tmp_path, variables, expected_names):
    savemat(tmp_path / "a.mat", variables)
    recording = opened(tmp_path / "a.mat")
    assert (names(recording), recording.sample_rate_hz) == (expected_names, 100)
    np.testing.assert_array_equal(whole(recording), X)


def test_a_time_vector_says_which_axis_is_time(tmp_path):
    savemat(tmp_path / "a.mat", {"scans": X.T[:, [0, 1] * 20], "time": np.arange(40) * 4e-8})
    recording = opened(tmp_path / "a.mat")
    assert (len(recording.channels), recording.n_samples, recording.sample_rate_hz) == (600, 40, 25e6)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"before": X, "after": X}, "'before', 'after'"),
        ({"freq": T, "psd": X[0] ** 2}, "spectrum"),
        ({"frf": X * 1j}, "complex"),
        ({"runs": np.ones((3, 4, 50))}, r"shape \(3, 4, 50\)"),
        ({"note": "no data"}, "no array of samples"),
    ],
)
def test_matlab_refusals(tmp_path, variables, message):
    savemat(tmp_path / "a.mat", variables)
    with pytest.raises(InputError, match=message):
        opened(tmp_path / "a.mat")


def test_hdf5_scales_raw_counts_and_reads_records(tmp_path):
    with h5py.File(tmp_path / "counts.h5", "w") as file:
        file.create_dataset("a", data=np.array([2, 4, -99], "i2")).attrs.update(scale_factor=0.5, _FillValue=-99, fs=8)
    np.testing.assert_array_equal(whole(opened(tmp_path / "counts.h5")), [[1, 2, np.nan]])
    with h5py.File(tmp_path / "table.h5", "w") as file:
        file["log"] = np.rec.fromarrays([T, *X], names="time,a,b")
    recording = opened(tmp_path / "table.h5")
    assert (names(recording), recording.sample_rate_hz) == (["a", "b"], 100)


@pytest.mark.parametrize("as_text", [False, True])
def test_parquet_stamps_keep_their_zone(tmp_path, as_text):
    stamps = pd.date_range("2024-03-14 10:00+01:00", periods=600, freq="10ms")
    index = pd.Index(stamps.astype(str) if as_text else stamps, name="stamp")
    pd.DataFrame({"a (g)": X[0], "site": "north"}, index).to_parquet(tmp_path / "a.parquet")
    recording = opened(tmp_path / "a.parquet")
    assert (names(recording), recording.channels[0].unit, recording.sample_rate_hz) == (["a"], "g", 100)
    assert recording.start_time.isoformat() == "2024-03-14T10:00:00+01:00"


def test_spreadsheet_sheets_and_dates(tmp_path):
    log = pd.DataFrame({"Date": pd.date_range("2024-03-14 22:00", periods=50, freq="10min"), "Air [°C]": X[0, :50]})
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"About": ["Bridge 7"]}).to_excel(book, sheet_name="Notes")
        samples.frame(X).to_excel(book, sheet_name="Deck", startrow=3, startcol=1, index=False)
        log.to_excel(book, sheet_name="Weather", index=False)
    np.testing.assert_array_equal(whole(opened(tmp_path / "a.xlsx")), X)
    weather = opened(tmp_path / "a.xlsx", select="weather")
    assert (weather.start_time, weather.sample_rate_hz) == (datetime(2024, 3, 14, 22), 1 / 600)


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}], object))
    with pytest.raises(InputError, match="pickled"):
        opened(tmp_path / "a.npy")
    np.savez(tmp_path / "a.npz", acc=X, about=np.array([{}], object))
    assert "about is pickled" in opened(tmp_path / "a.npz").notes[0]


def test_npy_on_its_side_is_refused(tmp_path):
    np.save(tmp_path / "a.npy", X.T)
    with pytest.raises(InputError, match="transpose"):
        opened(tmp_path / "a.npy")


@pytest.fixture(scope="module")
def large():
    return np.tile(samples.signal(1000, 4), 1100)


@pytest.mark.parametrize("name", ["npy", "npz", "npz_packed", "mat4", "mat5", "hdf5", "tdms", "miniseed", "miniseed3"])
def test_a_span_of_a_large_file_loads_little(tmp_path, large, name):
    writer = getattr(samples, name)
    path = tmp_path / f"a{samples.WRITERS[writer]}"
    writer(path, large)
    tracemalloc.start()
    span = opened(path).read(700_000, 700_100)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(span, large[:, 700_000:700_100], atol=1e-6)
    assert peak_bytes < 0.7 * large.nbytes


def test_a_large_packed_matlab_matrix(tmp_path):
    x = np.random.default_rng(0).normal(size=(1_200_000, 4))
    savemat(tmp_path / "a.mat", {"acc": x, "fs": 100}, do_compression=True)
    np.testing.assert_array_equal(opened(tmp_path / "a.mat").read(1_199_000, 1_200_000), x[-1000:].T)


def test_a_large_text_file_goes_through_the_disk(tmp_path):
    rows = samples.signal(1000, 40).T
    block = "".join(",".join(f"{value:.1f}" for value in row) + "\n" for row in rows)
    (tmp_path / "a.csv").write_text(block * 130)
    recording = opened(tmp_path / "a.csv")
    assert recording.n_samples == 130_000
    np.testing.assert_allclose(recording.read(90_000, 130_000), np.tile(rows.T, 40), atol=0.0501)


@pytest.mark.parametrize("writer", [samples.uff, samples.tdms, samples.mat5, samples.miniseed])
def test_a_format_is_known_under_another_name(tmp_path, writer):
    writer(tmp_path / f"a{samples.WRITERS[writer]}", X)
    path = next(tmp_path.iterdir()).rename(tmp_path / "day.074")
    np.testing.assert_allclose(whole(opened(path)), X, atol=1e-6)
