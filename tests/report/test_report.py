import frames
import numpy as np
import pandas as pd
import pytest

import spanwise
from spanwise.report.verdict import summarise

MARKUP = '</script><a href="x"><b id="injected">$x$</b></a>'


@pytest.fixture(scope="module")
def model():
    return spanwise.method().adapt(frames.reference(), frames.records())


def report(model, records, folder):
    spanwise.report.write_report(folder / "report.html", model, records, model.predict(records))
    return folder / "report.html"


def test_the_page_leads_with_the_verdict_and_draws_its_figures(model, tmp_path, open_page):
    x = np.concatenate([frames.vibration(state, 4, seed=1) for state in ("healthy", "cracked")])
    x[0, 1] = 0
    times = pd.date_range("2026-03-01", periods=8, freq="h", tz="Europe/Zurich")
    page = open_page(report(model, spanwise.Records.from_array(x, 100, time=times), tmp_path))
    assert page.inner_text("h1") == "Damage found in 4 of 8 records: cracked (4)."
    assert "2026-03-01 07:00:00 CET: cracked" in page.inner_text(".verdict")
    assert page.locator("h2").all_inner_texts() == ["Timeline", "Evidence", "Data quality", "Model", "Records"]
    assert page.locator(".plot").first.locator(".point").count() == 16
    assert "ch2\t0.00\t20.48\tflat" in page.inner_text("main")
    assert page.locator(".badge").count() == 0
    healthy = page.locator("details", has_text="healthy (3 of 8)")
    healthy.locator("summary").click()
    healthy.locator(".heatmaplayer image").wait_for()


def test_users_text_stays_text(tmp_path, open_page):
    named = {"channels": [MARKUP, "b", "c", "d"], "structure": MARKUP}
    shots = frames.records(["healthy", "cracked"], columns=named).with_columns(label=["healthy"] * 5 + [MARKUP] * 5)
    page = open_page(report(spanwise.method().adapt(shots=shots), shots.with_columns(recording=MARKUP), tmp_path))
    assert MARKUP in page.inner_text("h1")
    assert page.locator("#injected, main a[href='x'], svg a").count() == 0
    assert MARKUP in page.locator(".plot").first.text_content()


def test_a_reference_alone_gets_a_timeline_of_windows(tmp_path, open_page):
    model = spanwise.method().adapt(frames.reference())
    page = open_page(report(model, frames.records(["settled"], 1, n_samples=10 * 2048), tmp_path))
    assert page.inner_text("h1") == "The structure is unlike its healthy reference in 1 of 1 record."
    assert page.locator(".plot").first.locator(".point").count() == 10


def test_the_evidence_points_at_the_sensor_and_band_that_changed():
    def with_tone(x):
        x[:, 2] += x[:, 2].std(axis=-1, keepdims=True) * 0.2 * np.sin(2 * np.pi * 0.24 * np.arange(2048))
        return spanwise.Records.from_array(x, 100, label="loose")

    model = spanwise.method().adapt(frames.reference(), with_tone(frames.vibration("healthy", 5)))
    explanation = model.explain(with_tone(frames.vibration("healthy", 5, seed=1)))
    assert explanation.drivers.sum(axis=1).argmax() == 2
    assert explanation.driver_frequencies_hz[explanation.drivers.sum(axis=0).argmax()] == pytest.approx(24, abs=0.8)


@pytest.mark.parametrize(
    ("status", "candidates", "tone"),
    [
        ("ok", ["healthy"], "good"),
        ("uncertain", ["healthy", "cracked"], "doubt"),
        ("uncertain", ["cracked", "healthy"], "doubt"),
        ("uncertain", ["cracked", "settled"], "bad"),
        ("unknown state", ["healthy"], "bad"),
        ("sensor fault", ["cracked"], "doubt"),
        ("outside reference conditions", ["cracked"], "doubt"),
    ],
)
def test_only_a_settled_answer_counts_as_health_or_damage(model, status, candidates, tone):
    rows = pd.DataFrame({"status": [status], "prediction": candidates[:1], "prediction_set": [candidates]})
    assert summarise(rows, model).tone == tone
