import frames
import pytest

import spanwise

NAME = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def things():
    records = frames.records([NAME, "healthy"], 15, n_samples=512, columns={"structure": NAME})
    model = spanwise.method("loudness").adapt(shots=records)
    study = spanwise.evaluate.Study(title=NAME, methods=["loudness"], protocol="by-recording", n_shots=2, n_episodes=1)
    return {
        "records": records,
        "model": model,
        "diagnosis": model.predict(records),
        "results": spanwise.evaluate.run(study, data=records),
    }


@pytest.mark.parametrize(
    ("kind", "words"),
    [("records", "healthy (15)"), ("model", "100 Hz"), ("diagnosis", "status"), ("results", "loudness")],
)
def test_it_shows_as_a_short_table_in_which_names_stay_text(things, kind, words):
    html = things[kind]._repr_html_()
    assert words in html
    assert "&lt;img" in html
    assert "<img" not in html
    assert 1 < html.count("<tr") < 25
