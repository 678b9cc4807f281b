"""What every vibration method must do."""

from importlib.util import find_spec

import frames
import numpy as np
import pandas as pd
import pytest

import spanwise
from spanwise.methods import METHODS
from spanwise.methods.neural import TINY, NetworkModel
from spanwise.methods.windowed import WindowedModel

NAMES = [name for name, method in METHODS.items() if issubclass(method.family, WindowedModel)]
CONTROLS = {"majority", "loudness", "covariates"}
WEATHER = {"temperature_c": np.linspace(10, 20, 15)}
TEST = frames.records(seed=1, columns=WEATHER)
SOURCE = frames.records(seed=7, n_records=3, n_channels=3)
SMALL = TINY | {"stem_kernel": 65, "stem_stride": 16, "max_steps": 2, "encoder_rate": 0.002, "head_rate": 0.03}


def adapt(name):
    settings = SMALL if issubclass(METHODS[name].family, NetworkModel) else {}
    model = spanwise.method(name, seed=3, **settings).fit(SOURCE)
    return model.adapt(
        frames.reference(12), frames.records(columns=WEATHER), frames.records(seed=2, n_records=1, n_samples=8192)
    )


@pytest.fixture(scope="module", params=NAMES)
def model(request):
    extra = METHODS[request.param].extra
    if extra and not find_spec({"baselines": "aeon", "deep": "torch"}[extra]):
        pytest.skip(f"needs the {extra} extra")
    return adapt(request.param)


def test_it_learns_an_easy_task(model):
    table = model.predict(TEST).to_frame()
    assert table["recording"].tolist() == TEST.column("recording")
    assert np.allclose(table.filter(regex="^p_").sum(axis=1), 1)
    assert np.allclose(table.filter(regex="^p_").max(axis=1), table["confidence"])
    assert all(
        best == candidates[0] for best, candidates in zip(table["prediction"], table["prediction_set"], strict=True)
    )
    if model.method.name not in CONTROLS:
        assert (table["prediction"] == table["label"]).all()


def test_it_repeats_under_a_seed(model):
    pd.testing.assert_frame_equal(adapt(model.method.name).predict(TEST).to_frame(), model.predict(TEST).to_frame())


def test_it_saves_and_loads(model, tmp_path):
    model.save(tmp_path / "model")
    pd.testing.assert_frame_equal(
        spanwise.load(tmp_path / "model").predict(TEST).to_frame(), model.predict(TEST).to_frame()
    )


def test_a_rows_answer_does_not_depend_on_the_other_rows(model):
    together = model.predict(TEST + frames.records(seed=4, n_records=7)).to_frame()
    for row in (0, 7, 14):
        alone = model.predict(TEST[row]).to_frame()
        pd.testing.assert_series_equal(alone.iloc[0], together.iloc[row], check_names=False, rtol=1e-9)
