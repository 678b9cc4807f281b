import frames
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from ultrasonic import bursts

import spanwise
from spanwise import Classifier, InputError

RECORDS = frames.records(n_records=6, n_samples=1024)
X, Y = bursts.samples(RECORDS), np.array(RECORDS.column("label"))
GROUPS = np.arange(len(Y)) % 2


def test_it_gives_the_models_own_probabilities_in_sorted_order():
    table = spanwise.method("log-spectrum").adapt(shots=RECORDS[::2]).predict(RECORDS[1::2]).to_frame()
    fitted = Classifier("log-spectrum").fit(RECORDS[::2], Y[::2])
    assert fitted.classes_.tolist() == ["cracked", "healthy", "settled"]
    assert np.array_equal(fitted.predict_proba(RECORDS[1::2]), table[["p_cracked", "p_healthy", "p_settled"]])
    assert fitted.predict(RECORDS[1::2]).tolist() == table["prediction"].tolist()


def test_a_clone_keeps_the_settings_and_forgets_the_fit():
    fitted = Classifier("loudness", sample_rate_hz=100, band_hz=(1, 20)).fit(X[:, 0], Y)
    copy = clone(fitted).set_params(band_hz=(2, 10))
    with pytest.raises(NotFittedError):
        copy.predict(X[:, 0])
    assert (fitted.get_params()["band_hz"], copy.fit(X, Y).model_.describe()["band"]) == ((1, 20), "2 to 10 Hz")


def test_a_pipeline_is_scored_on_groups_with_numbers_for_labels():
    pipeline = make_pipeline(FunctionTransformer(lambda x: x[:, :3]), Classifier(sample_rate_hz=100))
    numbers = np.unique(Y, return_inverse=True)[1]
    assert cross_val_score(pipeline, X, numbers, groups=GROUPS, cv=GroupKFold(2), error_score="raise").min() > 0.85


def test_a_search_over_methods_and_settings_takes_records():
    grid = {"method": ["loudness", "log-spectrum"], "band_hz": [(35, 45), (1, 25)]}
    search = GridSearchCV(Classifier(), grid, cv=GroupKFold(2), scoring="neg_log_loss", error_score="raise")
    assert search.fit(RECORDS, Y, groups=GROUPS).best_params_ == {"method": "log-spectrum", "band_hz": (1, 25)}


def test_a_fitted_ultrasonic_model_is_adapted_in_each_fold():
    reference, test = bursts.split(bursts.specimen(9))
    estimator = Classifier(spanwise.method("ultrasonic").fit(bursts.source()), reference=reference)
    assert cross_val_score(estimator, test, test.column("label"), cv=2, error_score="raise").tolist() == [1, 1]


def test_misuse_is_explained():
    with pytest.raises(InputError, match="states no rate"):
        Classifier().fit(X, Y)
    with pytest.raises(InputError, match="no such setting"):
        Classifier(colour="red").fit(RECORDS, Y)
    with pytest.raises(InputError, match="healthy="):
        Classifier("loudness", sample_rate_hz=100, reference=X[:6]).fit(X[6:], np.repeat([1, 2], 6))
    with pytest.raises(InputError, match="row 1 has no answer"):
        Classifier("loudness").fit(RECORDS, Y).predict(RECORDS[0] + spanwise.Records.from_array(X[:1, :, :99], 100))
