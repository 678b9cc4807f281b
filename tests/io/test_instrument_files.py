"""Real instrument files, against the answers that come with them."""

import json

import numpy as np
import pytest

from spanwise.io import describe, read

FAMILIES = "tdms lvm uff mat hdf5 mseed sac wav scope_csv catman mdf4 load_frame toa5 xlsx".split()  # noqa: SIM905


@pytest.mark.parametrize("family", FAMILIES)
def test_each_file_gives_its_answer(shared, family):
    if family == "mdf4":
        pytest.importorskip("asammdf")
    answers = json.loads((shared / "formats" / "expected.json").read_text("utf-8"))
    answers = [answer for answer in answers if answer["path"].startswith(f"{family}/")]
    assert answers
    for answer in answers:
        source = read(shared / "formats" / answer["path"], select="A:E" if family == "xlsx" else None).sources[0]
        about = describe(source)
        names, units = ([channel[key] for channel in about["channels"]] for key in ("name", "unit"))
        assert about["is_time_series"] == answer["is_time_series"]
        assert (len(names), about["n_samples"]) == (answer["n_channels"], answer["samples_per_channel"])
        assert names == (answer["channel_names"] or names)
        assert units == (answer["units"] or [None] * len(names))
        assert about["sample_rate_hz"] == (answer["sample_rate_hz"] and pytest.approx(answer["sample_rate_hz"]))
        assert about["channels"][0]["rms"] == pytest.approx(answer["rms"], rel=1e-6)
        np.testing.assert_allclose(source.stored().read(0, 3)[0], answer["first_three"], rtol=1e-6)


def test_two_tables_side_by_side_ask_which(shared, command):
    done = command("inspect", shared / "formats" / "xlsx" / "tensile_two_tables.xlsx", code=1)
    assert "'A:E'" in done.stderr and "--select" in done.stderr
