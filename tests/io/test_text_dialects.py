"""One signal, as instruments and people write it. Every spelling must give the same answer."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from spanwise.features.timebase import evenly_sampled
from spanwise.io import read
from spanwise.records import InputError

N = 300
X = np.random.default_rng(0).normal(size=(2, N)).round(4)
BEGAN = datetime(2024, 3, 14, 23, 59, 58)


def rows(template, first=0, last=N, rate_hz=100):
    """Lines from a template of the sample's number i, time t, moment d, and values a and b."""
    return "".join(
        template.format(
            i=i,
            t=i / rate_hz,
            ms=round(1000 * i / rate_hz),
            ns=1_710_460_798 * 10**9 + i * 10**7,
            d=BEGAN + timedelta(seconds=i / rate_hz),
            a=X[0, i],
            b=X[1, i],
        )
        + "\n"
        for i in range(first, last)
    )


def german(text):
    return text.replace(",", ";").replace(".", ",")


PLAIN = rows("{t:.2f},{a},{b}")
TABS = PLAIN.replace(",", "\t")
AB, NUMBERED, NO_UNITS = ("a", "b"), ("ch1", "ch2"), (None, None)
SCOPE, VOLTS = ("CH1", "CH2"), ("V", "V")
MTS_HEADER = "\nData Acquisition\t\t\tTime:\t1.5\tSec\t3/14/2024 1:02:03 PM\nTime\tAxial Force\tStroke\nSec\tkN\tmm\n"
LVM_TOP = "LabVIEW Measurement\t\nWriter_Version\t2\nSeparator\tTab\n***End_of_Header***\t\n"


def lvm_segment(clock, steps="0.010000\t0.010000"):
    return (
        f"\t\nChannels\t2\t\t\nSamples\t150\t150\t\nDate\t2024/03/14\t2024/03/14\t\nTime\t{clock}\t{clock}\t\n"
        f"Y_Unit_Label\tg\tg\t\nX_Dimension\tTime\tTime\t\nX0\t0.0E+0\t0.0E+0\t\nDelta_X\t{steps}\t\n"
        "***End_of_Header***\t\t\t\nX_Value\ta\tb\tComment\n"
    )


# Each is the text, the channels' names and their units.
DIALECTS = {
    "plain": ("time,a,b\n" + PLAIN, AB, NO_UNITS),
    "no header": (PLAIN, NUMBERED, NO_UNITS),
    "no last newline": ("time,a,b\n" + PLAIN.strip(), AB, NO_UNITS),
    "title and blank rows": ("Bridge 7, deck\n,,\n\nTime,a,b\n,,\n" + PLAIN + ",,\n,,\n", AB, NO_UNITS),
    "excel hint": ("sep=;\n" + german("Zeit [s],a [g],b [m/s²]\n" + PLAIN), AB, ("g", "m/s²")),
    "quoted decimal commas": (
        "t,a,b\n" + rows('"{t:.2f}";"{a}";"{b}"').replace(".", ",").replace(";", ","),
        AB,
        NO_UNITS,
    ),
    "spaces after commas": ("time, a, b\n" + PLAIN.replace(",", ", "), AB, NO_UNITS),
    "bars": ("time|a|b\n" + PLAIN.replace(",", "|"), AB, NO_UNITS),
    "aligned": (
        "  Time (s)   Deck a (g)   Deck b (g)\n" + rows("{t:10.2f} {a:12.4f} {b:12.4f}"),
        ("Deck a", "Deck b"),
        ("g", "g"),
    ),
    "numpy savetxt": ("# t a b\n" + rows("{t:.18e} {a:.18e} {b:.18e}"), AB, NO_UNITS),
    "commented names": ("# made by a logger\n#time,a,b\n" + PLAIN, AB, NO_UNITS),
    "fortran": (rows("{t:14.6E}{a:14.6E}{b:14.6E}").replace("E", "D"), NUMBERED, NO_UNITS),
    "time last": ("a,b,time_ms\n" + rows("{a},{b},{ms}"), AB, NO_UNITS),
    "time in the middle": ("a;Time / ms;b\n" + rows("{a};{ms};{b}"), AB, NO_UNITS),
    "pandas index": (",time,a,b\n" + rows("{i},{t},{a},{b}"), AB, NO_UNITS),
    "r row names": ('"time","a","b"\n' + rows('"{i}",{t},{a},{b}'), AB, NO_UNITS),
    "counters and flags": ("Sample No,Time (s),a,b,Status,Label\n" + rows("{i},{t},{a},{b},0,ok"), AB, NO_UNITS),
    "text first": ("sensor,time,a,b\n" + rows("deck,{t},{a},{b}"), AB, NO_UNITS),
    "unix seconds": ("timestamp,a,b\n" + rows("{ns}e-9,{a},{b}"), AB, NO_UNITS),
    "iso": ("timestamp,a,b\n" + rows("{d:%Y-%m-%dT%H:%M:%S.%f}+02:00,{a},{b}"), AB, NO_UNITS),
    "date and clock": ("Datum;Uhrzeit;a;b\n" + rows("{d:%d.%m.%Y};{d:%H:%M:%S,%f};{a};{b}"), AB, NO_UNITS),
    "american": ("When,a,b\n" + rows("{d:%m/%d/%Y %I:%M:%S.%f %p},{a},{b}"), AB, NO_UNITS),
    "month name": ("Date,a,b\n" + rows("{d:%d-%b-%Y %H:%M:%S.%f},{a},{b}"), AB, NO_UNITS),
    "clock past midnight": ("Time,a,b\n" + rows("{d:%H:%M:%S.%f},{a},{b}"), AB, NO_UNITS),
    "minutes and seconds": ("Time,a,b\n" + rows("{d:%M:%S.%f},{a},{b}"), AB, NO_UNITS),
    "rate in the preamble": ("Site: north\nSample rate: 0.1 kHz\n\na,b\n" + rows("{a},{b}"), AB, NO_UNITS),
    "long preamble": ("".join(f"Setting {n},{n}\n" for n in range(400)) + "time,a,b\n" + PLAIN, AB, NO_UNITS),
    "footer": ("time,a,b\n" + PLAIN + "\nMean,0.1,0.2\nMax,3.1,2.2\nEnd of file\n", AB, NO_UNITS),
    "remark among rows": (
        "time,a,b\n" + rows("{t},{a},{b}", 0, 150) + "Lorry passed, eastbound\n" + rows("{t},{a},{b}", 150),
        AB,
        NO_UNITS,
    ),
    "header again": (
        "time,a,b\n" + rows("{t},{a},{b}", 0, 150) + "time,a,b\n" + rows("{t},{a},{b}", 150),
        AB,
        NO_UNITS,
    ),
    "names on two lines": ('"Time\n(s)","a\n(g)","b\n(g)"\n' + PLAIN, AB, ("g", "g")),
    "tektronix mso": (
        "Model,MSO54\nHorizontal Units,s,\nSample Interval,1e-02,\nRecord Length,300,\nProbe Attenuation,10,10\n"
        "Vertical Units,V,V\nVertical Scale,0.5,0.5\n,,\nLabel,,\nTIME,CH1,CH2\n" + PLAIN,
        SCOPE,
        VOLTS,
    ),
    "siglent": (
        "Record Length,300\nSample Interval,CH1:0.01 CH2:0.01\nVertical Units,CH1:V CH2:V,,\nHorizontal Units,s,,\n\n"
        "Source,CH1,CH2\nSecond,Volt,Volt\n" + PLAIN,
        SCOPE,
        ("Volt", "Volt"),
    ),
    "siglent with settings beside": (
        "Record Length,300,,Source,CH1,CH2\nSample Interval,0.01,,Second,Volt,Volt\n"
        + rows("Vertical Scale,0.5,,{t},{a},{b}", 0, 6)
        + rows(",,,{t},{a},{b}", 6),
        SCOPE,
        ("Volt", "Volt"),
    ),
    "siglent with one name row": (
        "Record Length,Analog:300\nVertical Units,CH1:V,CH2:V\nVertical Scale,CH1:0.5,CH2:0.5\nSecond,CH1,CH2\n"
        + PLAIN,
        SCOPE,
        VOLTS,
    ),
    "rigol with time": ("X,CH1,CH2,\nSecond,Volt,Volt,\n" + rows("{t:e},{a},{b},"), SCOPE, ("Volt", "Volt")),
    "rigol with no index": (
        "CH1V,CH2V,t0 =-1.2e-02s, tInc = 1.000000e-02,\n" + rows("{a},{b},,"),
        ("CH1V", "CH2V"),
        NO_UNITS,
    ),
    "rigol index": (
        "X,CH1,CH2,Start,Increment,\nSequence,VOLT,VOLT,-1.5e+00,1.0e-02\n" + rows("{i},{a},{b},"),
        SCOPE,
        ("VOLT", "VOLT"),
    ),
    "keysight": ("x-axis,1,2\nsecond,Volt,Volt\n" + rows("{t:+E},{a:+E},{b:+E}"), ("1", "2"), ("Volt", "Volt")),
    "lecroy": (
        "LECROYWR,1234,Waveform\nSegments,1,SegmentSize,300\nSegment,TrigTime,TimeSinceSegment1\n"
        "#1,14-Mar-2024 10:00:00,0\nTime,a,b\n" + PLAIN,
        AB,
        NO_UNITS,
    ),
    "picoscope": (
        "Time\tChannel A\tChannel B\n(ms)\t(V)\t(mV)\n\n" + rows("{ms:.8f}\t{a}\t{b}"),
        ("Channel A", "Channel B"),
        ("V", "mV"),
    ),
    "toa5": (
        '"TOA5","station","CR6","1","OS","CPU:x.CR6","2","Fast"\n"TIMESTAMP","RECORD","a","b"\n"TS","RN","g","g"\n'
        '"","","Smp","Smp"\n' + rows('"{d}",{i},{a},{b}'),
        AB,
        ("g", "g"),
    ),
    "sensorconnect": (
        "FILE_INFO\nVersion,2\n\nSESSION_START\nChannel,Type,SampleRate\n123:ch1,float,100Hz\n123:ch2,float,100Hz\n\n"
        "DATA_START\nTime,123:ch1,123:ch2\n" + rows("{d:%m/%d/%y %H:%M:%S.%f}000,{a},{b}"),
        ("123:ch1", "123:ch2"),
        NO_UNITS,
    ),
    "sensorconnect in nanoseconds": (
        "DATA_START\nTime,1:ch1,1:ch2\n" + rows("{ns},{a},{b}"),
        ("1:ch1", "1:ch2"),
        NO_UNITS,
    ),
    "phyphox": (
        '"Time (s)","Acceleration x (m/s^2)","Acceleration y (m/s^2)"\n' + rows("{t:.9E},{a:.9E},{b:.9E}"),
        ("Acceleration x", "Acceleration y"),
        ("m/s^2", "m/s^2"),
    ),
    "instron": (
        'Results Table 1\n,Specimen label,Maximum Load\n,,(kN)\n"1","S1","12.5"\n\n'
        ",Time,Extension,Load\n,(s),(mm),(kN)\n" + rows(',"{t:.4f}","{a}","{b}"'),
        ("Extension", "Load"),
        ("mm", "kN"),
    ),
    "mts in blocks": (
        "MTS793|MPT|ENU|1|2|.|/|:|1|0|0|A\n"
        + "".join(MTS_HEADER + rows("{t}\t{a}\t{b}", first, first + 100) for first in (0, 100, 200)),
        ("Axial Force", "Stroke"),
        ("kN", "mm"),
    ),
    "lvm in segments": (
        LVM_TOP
        + lvm_segment("10:00:00.0")
        + rows("\t{a}\t{b}", 0, 150)
        + lvm_segment("10:00:01.5")
        + rows("\t{a}\t{b}", 150),
        AB,
        ("g", "g"),
    ),
    "lvm with remarks": (
        LVM_TOP + lvm_segment("10:00:00.0") + rows("{t}\t{a}\t{b}\tgain 2", 0, 1) + rows("{t}\t{a}\t{b}", 1),
        AB,
        ("g", "g"),
    ),
    "dewesoft": (
        "Data info\nFile name: C:\\run.dxd\nStart time: 3/14/2024 10:00:00.123\nSample rate: 100\n\nEvents\n"
        "Event Type\tEvent\tTime\tComment\n1\tstoring started\t0\t\n\nData1\nTime (s)\tAI 1 (g)\tAI 2 (g)\n" + TABS,
        ("AI 1", "AI 2"),
        ("g", "g"),
    ),
}


@pytest.fixture
def opened(tmp_path):
    def open_text(text, encoding="utf-8", **options):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv"
        path.write_bytes(text.encode(encoding))
        return read(path, **options).sources[0].open()

    return open_text


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_dialect_gives_the_same_signal(opened, dialect, newline):
    text, names, units = DIALECTS[dialect]
    recording = opened(text.replace("\n", newline))
    assert tuple(channel.name for channel in recording.channels) == names
    assert tuple(channel.unit for channel in recording.channels) == units
    assert recording.sample_rate_hz == pytest.approx(100, rel=1e-6)
    np.testing.assert_allclose(recording.read(0, recording.n_samples), X)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r"])
def test_encodings(opened, encoding, newline):
    recording = opened(("Zeit (s),Dehnung Süd (µm/m),b (m/s²)\n" + PLAIN).replace("\n", newline), encoding)
    assert [(c.name, c.unit) for c in recording.channels] == [("Dehnung Süd", "µm/m"), ("b", "m/s²")]
    assert recording.n_samples == N


@pytest.mark.parametrize(
    ("dialect", "start"),
    [
        ("iso", datetime.fromisoformat("2024-03-14T23:59:58+02:00")),
        ("date and clock", BEGAN),
        ("american", BEGAN),
        ("toa5", BEGAN),
        ("unix seconds", BEGAN.replace(tzinfo=UTC)),
        ("lvm in segments", datetime(2024, 3, 14, 10)),
        ("dewesoft", datetime(2024, 3, 14, 10, 0, 0, 123000)),
        ("clock past midnight", None),
    ],
)
def test_start_time(opened, dialect, start):
    began = opened(DIALECTS[dialect][0]).start_time
    assert began == start
    assert began is None or began.utcoffset() == start.utcoffset()


def test_an_ambiguous_date_gives_a_rate_but_no_start(opened):
    text = "time,a,b\n" + rows("01/02/2024 10:00:{t:05.2f},{a},{b}")
    recording = opened(text)
    assert (recording.sample_rate_hz, recording.start_time) == (100, None)
    assert "date_order" in recording.notes[0]
    assert opened(text, date_order="dmy").start_time == datetime(2024, 2, 1, 10)


def test_consecutive_days_settle_the_order_of_day_and_month(opened):
    log = "".join(f"0{day}/02/2024 {hour}:00,{hour % 5}.5\n" for day in (1, 2, 3) for hour in range(24))
    recording = opened("time,temperature\n" + log)
    assert recording.start_time == datetime(2024, 2, 1)
    assert recording.sample_rate_hz == pytest.approx(1 / 3600)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a\n" + rows("{a}"), X[:1]),
        (rows("{a}"), X[:1]),
        (german("a\n" + rows("{a}")), X[:1]),
        ("0,1\n" + rows("{a},{b}"), X),
        (",0,1\n" + rows("{i},{a},{b}"), X),
        ("x,y\n" + rows("{a},{b}"), X),
        ("\n".join(",".join(map(str, channel)) for channel in X) + "\n", X),
        ("a b\n512 498\n513 497\n511 499\n", [[512, 513, 511], [498, 497, 499]]),
        ("a,b\n512,498\n513,497\n511,499\n", [[512, 513, 511], [498, 497, 499]]),
        ('a,b\n"1,234.5",2.5\n"1,236.5",1.5\n998.5,3.5\n', [[1234.5, 1236.5, 998.5], [2.5, 1.5, 3.5]]),
        ("a;b\n1.234,5;2,5\n1.236,5;1,5\n998,5;3,5\n", [[1234.5, 1236.5, 998.5], [2.5, 1.5, 3.5]]),
    ],
)
def test_files_with_no_time_have_no_rate(opened, text, expected):
    recording = opened(text)
    assert recording.sample_rate_hz is None and recording.times_s is None
    np.testing.assert_allclose(recording.read(0, recording.n_samples), expected)


@pytest.mark.parametrize("mark", ["", "NaN", "NAN", "NA", "#N/A", "---", "inf", "∞", "OVER"])
@pytest.mark.parametrize("row", [0, 150])
def test_a_missing_value_keeps_its_row(opened, mark, row):
    text = "time,a,b\n" + rows("{t},{a},{b}", 0, row) + rows("{t},%s,{b}" % mark, row, row + 1)  # noqa: UP031
    recording = opened(text + rows("{t},{a},{b}", row + 1))
    expected = X.copy()
    expected[0, row] = np.nan
    np.testing.assert_array_equal(recording.read(0, N), expected)


def test_a_dead_sensor_stays_a_channel(opened):
    recording = opened("time,a,dead,b\n" + rows("{t},{a},,{b}"))
    assert [channel.name for channel in recording.channels] == ["a", "dead", "b"]
    assert np.isnan(recording.read(0, N)[1]).all()


def test_empty_rows_with_no_clock_are_a_gap(opened):
    recording = opened("a,b\n" + rows("{a},{b}", 0, 100) + ",\n" * 20 + rows("{a},{b}", 120))
    assert recording.n_samples == N
    assert np.isnan(recording.read(100, 120)).all()


def test_a_counter_that_skips_shows_a_gap(opened):
    text = "sample,a,b\n" + rows("{i},{a},{b}", 0, 100) + rows("{i},{a},{b}", 110)
    samples = evenly_sampled(opened(text, sample_rate_hz=100), "file").read(0, N)
    assert np.isnan(samples[:, 100:110]).all()
    np.testing.assert_allclose(samples[:, 110:], X[:, 110:])


def test_whole_number_time_asks_for_its_unit(opened):
    text = "time,a,b\n" + rows("{ms},{a},{b}")
    with pytest.raises(InputError, match="time_unit"):
        evenly_sampled(opened(text), "file")
    assert opened(text, time_unit="ms").sample_rate_hz == 100
    assert opened(text, sample_rate_hz=100).sample_rate_hz == 100


def test_stamps_overrule_the_header(opened):
    recording = opened("Sample Interval,0.5\ntime (s),a,b\n" + PLAIN)
    assert recording.sample_rate_hz == 100
    assert "header says 2 Hz" in recording.notes[0]


def test_rounded_stamps_give_no_stored_rate_and_are_not_interpolated(opened):
    recording = opened("time (s),a,b\n" + rows("{t:.3f},{a},{b}", rate_hz=256))
    assert recording.sample_rate_hz is None
    even = evenly_sampled(recording, "file")
    assert even.sample_rate_hz == 256
    np.testing.assert_array_equal(even.read(0, N), X)


def test_tables_side_by_side_keep_their_clock_offset(opened):
    text = "time (s),a,time (s),b\n" + "".join(f"{i / 100},{a},{i / 100 + 0.5},{b}\n" for i, (a, b) in enumerate(X.T))
    assert [channel.clock_offset_s for channel in opened(text).channels] == [0, 0.5]


def test_select_picks_a_table_or_channels(opened):
    twice = ("time,a,b\n" + PLAIN) * 2
    with pytest.raises(InputError, match=r"'table 1', 'table 2'.*--select"):
        opened(twice)
    recording = opened(twice, select="table 2, B")
    np.testing.assert_array_equal(recording.read(0, recording.n_samples), X[1:])
    with pytest.raises(InputError, match=r"select names 'c'.*'a', 'b'"):
        opened("time,a,b\n" + PLAIN, select="c")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,a,b\n" + PLAIN + "3.00,0.1", "cut off"),
        ("time,a,b\n" + rows("{t},{a:.4e},{b:.4e}")[:-2], "cut off"),
        ("time,a,b\n" + PLAIN + "\0" * 50, "cut off"),
        ("time,a,b\n" + rows("{t},{a},{b}", 0, 50) + "0.5,1.2.3,4\n" + rows("{t},{a},{b}", 51), "line 52 has '1.2.3'"),
        (
            "time,a,b\n" + rows("{t},{a},{b}", 0, 50) + "0.5,1,2,0.51,3,4\n" + rows("{t},{a},{b}", 52),
            "line 52 has 6 cells",
        ),
        ("a,b\n" + rows("{a},{b}", 0, 50) + "lost\n" + rows("{a},{b}", 51), "line 52"),
        ("time,a,b\n" + rows("{t:.2f},{a:.4f},{b:.4f}").replace(".", ","), "commas part both"),
        ("12,5\n11,7\n13,1\n", "one number or two"),
        ("Frequency (Hz),Magnitude (dB)\n" + rows("{t},{a}"), "spectrum"),
        ("#,Frequency (Hz),Gain (dB)\n" + rows("{i},{t},{a}"), "spectrum"),
        (
            LVM_TOP + lvm_segment("10:00:00").replace("Time\tTime", "Frequency\tFrequency") + rows("\t{a}\t{b}"),
            "spectrum",
        ),
        (LVM_TOP + lvm_segment("10:00:00", "0.01\t0.5") + rows("\t{a}\t{b}"), "different rates"),
        (
            LVM_TOP + "".join(lvm_segment(clock) + rows("\t{a}\t{b}") for clock in ("10:00:00", "11:00:00")),
            "several tables",
        ),
        ("Dear all,\nthe data follows next week.\n", "no table of numbers"),
        ("time,a,b\n", "no table of numbers"),
        ("name,label,sample_rate_hz\nx.npy,ok,100\ny.npy,bad,100\n", "no column named file"),
    ],
    ids=lambda value: value[:30] if len(value) < 40 else "",
)
def test_what_cannot_be_trusted_is_refused_by_its_cause(opened, text, message):
    with pytest.raises(InputError, match=message):
        opened(text)


@pytest.mark.parametrize("template", ["{t},north,{a}\n{t},south,{b}", "{t},1,{a}\n{t},2,{b}"])
def test_rows_that_take_turns_among_sensors_are_refused(opened, template):
    with pytest.raises(InputError, match="take turns"):
        opened("time,sensor,value\n" + rows(template))


def test_a_wide_table_keeps_its_rows_as_samples(opened):
    recording = opened("".join(",".join(map(str, row)) + "\n" for row in np.tile(X.T[:70], 150)))
    assert (len(recording.channels), recording.n_samples) == (300, 70)


def test_units_in_the_cells_are_refused(opened):
    with pytest.raises(InputError, match="Move the unit"):
        opened("time,a,b\n" + rows("{t},{a} mV,{b}"))


def test_a_rising_or_flat_signal_is_no_clock(opened):
    recording = opened("time,x,T,Second gauge\n" + rows("{t},{i}.5,{ms}.5,0"))
    assert [channel.name for channel in recording.channels] == ["x", "T", "Second gauge"]


def test_one_channel_wrapped_over_rows(opened):
    lines = ["".join(f"{value:15.7E}" for value in X[0, first : min(first + 5, 298)]) for first in range(0, 298, 5)]
    recording = opened("ACCELERATION TIME SERIES\nNPTS=  298, DT=   .0100 SEC\n" + "\n".join(lines) + "\n")
    assert recording.sample_rate_hz == 100
    np.testing.assert_allclose(recording.read(0, 400), X[:1, :298])


def test_one_column_keeps_its_name_and_unit(opened):
    channel = opened("XInc:,1.0E-02\nDeck at midspan (g)\n" + rows("{a}"), sample_rate_hz=100).channels[0]
    assert (channel.name, channel.unit) == ("Deck at midspan", "g")


def test_stamps_that_lost_their_seconds_need_a_rate(opened):
    text = "time,a,b\n" + rows("{d:%d.%m.%Y %H:%M},{a},{b}")
    with pytest.raises(InputError, match="stamps repeat"):
        evenly_sampled(opened(text), "file")
    assert opened(text, sample_rate_hz=100).sample_rate_hz == 100


def test_a_spreadsheets_day_numbers_are_not_taken_for_seconds(opened):
    text = "timestamp,a\n" + "".join(f"{45365.5 + row / 144:.7f},{a}\n" for row, a in enumerate(X[0]))
    assert opened(text).sample_rate_hz is None
    assert opened(text, time_unit="d").start_time == datetime(2024, 3, 14, 12)
