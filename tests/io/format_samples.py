"""One recording written in every format, by that format's own library where there is one."""

import gzip
import struct
from datetime import UTC, datetime

import numpy as np
import pandas as pd

RATE_HZ = 100.0
BEGAN = datetime(2024, 3, 14, 10, tzinfo=UTC)


def signal(n_samples=600, n_channels=2):
    """Values that every format can hold to five digits."""
    return np.random.default_rng(1).uniform(-0.9, 0.9, (n_channels, n_samples)).round(4)


def names(x):
    return [f"s{number + 1}" for number in range(len(x))]


def frame(x):
    return pd.DataFrame({"time (s)": np.arange(x.shape[1]) / RATE_HZ, **dict(zip(names(x), x, strict=True))})


def npy(path, x):
    np.save(path, x)


def npy_fortran(path, x):
    np.save(path, np.asfortranarray(x.astype(">f4")))


def npz(path, x):
    np.savez(path, acc=x, fs=RATE_HZ)


def npz_packed(path, x):
    np.savez_compressed(path, acc=x.T, t=np.arange(x.shape[1]) / RATE_HZ)


def csv(path, x):
    frame(x).to_csv(path, index=False, float_format="%.4f")


def csv_packed(path, x):
    path.write_bytes(gzip.compress(frame(x).to_csv(index=False).encode()))


def lvm(path, x):
    def each(label, value):
        return "\t".join([label, *[value] * len(x)]) + "\t\n"

    with path.open("w") as file:
        file.write(
            "LabVIEW Measurement\t\nWriter_Version\t2\nReader_Version\t2\nSeparator\tTab\nDecimal_Separator\t.\n"
        )
        file.write(f"Multi_Headings\tNo\nX_Columns\tOne\n***End_of_Header***\t\n\t\nChannels\t{len(x)}\t\n")
        file.write(each("Samples", str(x.shape[1])) + each("Y_Unit_Label", "g") + each("Delta_X", "0.010000"))
        file.write("***End_of_Header***\t\n" + "\t".join(["X_Value", *names(x), "Comment"]) + "\n")
        frame(x).to_csv(file, sep="\t", header=False, index=False, float_format="%.6f")


def xlsx(path, x):
    frame(x).to_excel(path, index=False)


def parquet(path, x):
    frame(x).to_parquet(path, row_group_size=max(x.shape[1] // 4, 1))


def mat4(path, x):
    from scipy.io import savemat

    savemat(path, {**dict(zip(names(x), x, strict=True)), "Tinterval": 1 / RATE_HZ}, format="4")


def mat5(path, x):
    from scipy.io import savemat

    savemat(path, {"acc": x.T, "Fs": RATE_HZ, "labels": np.array(names(x), object)})


def mat5_packed(path, x):
    from scipy.io import savemat

    savemat(path, {"acc": x, "settings": {"sample_rate": RATE_HZ}}, do_compression=True)


def mat73(path, x):
    import h5py

    with h5py.File(path, "w", userblock_size=512) as file:
        file["run/acc"], file["run/fs"] = x, [[RATE_HZ]]
        file["run/labels"] = np.array([[ord(letter) for letter in name] for name in names(x)], "u2").T
        file["run/labels"].attrs["MATLAB_class"] = np.bytes_("char")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


def hdf5(path, x):
    import h5py

    with h5py.File(path, "w") as file:
        for name, values in zip(names(x), x, strict=True):
            file.create_dataset(f"deck/{name}", data=values).attrs["unit"] = "g"
        file["deck"].attrs["sampling_rate_hz"] = RATE_HZ


def tdms(path, x, n_segments=3):
    from nptdms import ChannelObject, TdmsWriter

    properties = {"wf_increment": 1 / RATE_HZ, "unit_string": "g", "wf_start_time": np.datetime64("2024-03-14T10")}
    with TdmsWriter(path) as writer:
        for part in np.array_split(x, n_segments, axis=1):
            channels = zip(names(x), part, strict=True)
            writer.write_segment([ChannelObject("deck", name, values, properties) for name, values in channels])


def uff(path, x, binary=0):
    import pyuff

    sets = [
        {
            **{"type": 58, "binary": binary, "id1": name, "func_type": 1, "rsp_node": node, "rsp_dir": 3},
            **{"ref_node": 0, "ref_dir": 0, "abscissa_spacing": 1, "abscissa_spec_data_type": 17},
            **{"ordinate_spec_data_type": 12, "orddenom_spec_data_type": 0, "ordinate_axis_units_lab": "g"},
            **{"data": values, "x": np.arange(len(values)) / RATE_HZ},
        }
        for node, (name, values) in enumerate(zip(names(x), x, strict=True), 1)
    ]
    pyuff.UFF(str(path)).write_sets(sets, mode="add")


def uff_binary(path, x):
    uff(path, x, binary=1)


def miniseed(path, x, version=2, pieces=None):
    """`pieces` holds the first and last sample of each stretch that is written."""
    from pymseed import DataEncoding, MS3TraceList

    traces = MS3TraceList()
    for number, values in enumerate(x.astype("f4"), 1):
        for first, last in pieces or [(0, len(values))]:
            began_s = BEGAN.timestamp() + first / RATE_HZ
            traces.add_data(f"FDSN:XX_DECK__H_N_{number}", values[first:last], "f", RATE_HZ, starttime_seconds=began_s)
    length = 512 if x.size < 10_000 else 4096
    traces.to_file(path, format_version=version, encoding=DataEncoding.FLOAT32, max_record_length=length)


def miniseed3(path, x):
    miniseed(path, x, version=3)


def sac(path, x):
    floats, integers = np.full(70, -12345, ">f4"), np.full(40, -12345, ">i4")
    floats[[0, 5]] = 1 / RATE_HZ, 0
    integers[[0, 1, 2, 3, 4, 5, 6, 9, 15, 35]] = 2024, 74, 10, 0, 0, 0, 6, x.shape[1], 1, 1
    text = struct.pack("8s184s", b"DECK    ", b"-12345  " * 23)
    path.write_bytes(floats.tobytes() + integers.tobytes() + text + x[0].astype(">f4").tobytes())


def wav(path, x):
    import soundfile

    soundfile.write(path, x.T, int(RATE_HZ), "PCM_24")


def mdf(path, x):
    from asammdf import MDF, Signal

    times_s = np.arange(x.shape[1]) / RATE_HZ
    with MDF(version="4.10") as file:
        file.append([Signal(values, times_s, name=name, unit="g") for name, values in zip(names(x), x, strict=True)])
        file.save(path)


def aaa_text(values, start="Mon Nov 10 14:01:53 1997"):
    numbers = "".join(f"{value:.6e}\r\n" for value in values)
    footer = f"Timehistories end here\r\nSamples are in g's\r\nSegment #1 Start :{start}\r\n"
    return f"100V.aaa|8Averages\r\n{len(values)}\r\n0.010000\r\n{numbers}{footer}".encode()


def aaa(path, x):
    path.write_bytes(aaa_text(x[0]))


#: Each writer with its suffix.
WRITERS = {
    **{npy: ".npy", npy_fortran: ".npy", npz: ".npz", npz_packed: ".npz", csv: ".csv", csv_packed: ".csv.gz"},
    **{lvm: ".lvm", xlsx: ".xlsx", parquet: ".parquet", mat4: ".mat", mat5: ".mat", mat5_packed: ".mat"},
    **{mat73: ".mat", hdf5: ".h5", tdms: ".tdms", uff: ".uff", uff_binary: ".uff", miniseed: ".mseed"},
    **{miniseed3: ".mseed", sac: ".sac", wav: ".wav", mdf: ".mf4", aaa: ".aaa"},
}
ONE_CHANNEL = (sac, aaa)
