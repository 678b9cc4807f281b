import decks
import numpy as np
import pandas as pd
import pytest

import spanwise

MARKUP = '<b id="injected">x</b>'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Twelve reference recordings, three more that are sound, nine of a cracked deck, and one file that is broken."""
    folder, temperatures_c = tmp_path_factory.mktemp("deck"), 15 + 4 * np.sin(np.arange(24.0))
    x = np.concatenate([decks.samples(temperatures_c[:15], 0), decks.samples(temperatures_c[15:], 1, 2 * decks.CRACK)])
    for number, each in enumerate(x):
        np.save(folder / f"{number}.npy", each)
    (folder / "24.npy").write_bytes(b"cut short")
    table = pd.DataFrame({"file": [f"{number}.npy" for number in range(25)], "sample_rate_hz": 100})
    table = table.assign(time=pd.date_range("2026-03-01", periods=25, freq="6h", tz="UTC"), structure=MARKUP)
    table = table.assign(temperature_c=[*temperatures_c, 15], role=["reference"] * 12 + [""] * 13)
    table.to_csv(folder / "records.csv", index=False)
    return folder


def test_analyse_shows_the_modes_the_drop_and_the_alarm(folder, tmp_path, command, open_page):
    done = command("analyse", folder, "-o", tmp_path)
    assert "24.npy" in done.stderr
    assert pd.read_csv(tmp_path / "modes.csv")["frequency_hz"].tolist() == pytest.approx(decks.MODES_HZ, rel=0.005)
    assert pd.read_csv(tmp_path / "tracked.csv")["f1_compensated_hz"][15:].mean() == pytest.approx(3.84, abs=0.02)
    assert pd.read_csv(tmp_path / "identified.csv")["mac"].median() > 0.99
    page = open_page(tmp_path / "analysis.html")
    assert page.inner_text("h1").startswith("4 modes in 24 records")
    assert "for a change since 2026-03-04 18:00 UTC; it has not ended" in page.inner_text(".verdict")
    assert "temperature (°C)" in page.inner_text("main")
    assert page.locator("#injected").count() == 0


def test_analyse_takes_a_single_short_file(tmp_path, command):
    np.save(tmp_path / "one.npy", decks.samples([15], 0, n_windows=3)[0])
    assert (
        "4 modes in 1 record"
        in command("analyse", tmp_path / "one.npy", "--sample-rate-hz", 100, "-o", tmp_path / "out").stdout
    )


def test_watch_lists_the_episodes_and_says_what_can_be_detected(folder, tmp_path, command):
    records = spanwise.read(folder)
    model = spanwise.method().adapt(reference=records)
    model.save(tmp_path / "m")
    assert "90% of single records show a drop of" in command("watch", tmp_path / "m").stdout
    command("watch", tmp_path / "m", folder, "-o", tmp_path / "alarms.csv", code=3)
    assert pd.read_csv(tmp_path / "alarms.csv")["began"].str[:13].str.replace("T", " ").tolist() == ["2026-03-04 18"]
    spanwise.report.write_report(tmp_path / "report.html", model, records[12:], model.predict(records[12:]))
    assert "Alarm at 2026-03-0" in (tmp_path / "report.html").read_text()
