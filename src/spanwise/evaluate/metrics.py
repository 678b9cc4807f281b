"""Scores, all derived from stored predictions, and their intervals."""

import json

import numpy as np
import pandas as pd

from spanwise.evaluate.protocols import PROTOCOLS
from spanwise.records import Status

N_RESAMPLES = 1000
N_CONFIDENCE_BINS = 10
#: With fewer structures than this, intervals resample recordings, and hold only for these structures.
MIN_STRUCTURES = 5


def class_scores(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each class's precision, recall and F1 from counts of shape (..., true, predicted).

    A class that is not among the true labels gets NaN, and one that is never predicted a precision of zero.
    """
    hits = np.diagonal(counts, axis1=-2, axis2=-1)
    actual, predicted = counts.sum(axis=-1), counts.sum(axis=-2)
    actual = np.where(actual > 0, actual, np.nan)
    return hits / np.maximum(predicted, 1e-12) + 0 * actual, hits / actual, 2 * hits / (actual + predicted)


def confusions(predictions: pd.DataFrame, groups: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Counts of shape (n_groups, n_labels, n_labels). A row with no prediction counts as a miss."""
    answers = predictions["prediction"].astype(object).fillna("no answer")
    labels = sorted({*predictions["label"], *answers})
    counts = np.zeros((groups.max() + 1, len(labels), len(labels)))
    true, predicted = (pd.Categorical(column, labels).codes for column in (predictions["label"], answers))
    np.add.at(counts, (groups, true, predicted), 1)
    return counts, labels


def confusion(predictions: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
    """The counts of all the rows together."""
    counts, labels = confusions(predictions, np.zeros(len(predictions), int))
    return counts[0], labels


def macro_f1(counts: np.ndarray) -> np.ndarray:
    return _macro(class_scores(counts)[2])


def _macro(scores: np.ndarray) -> np.ndarray:
    return np.nansum(scores, axis=-1) / np.maximum(1, np.isfinite(scores).sum(axis=-1))


def score(predictions: pd.DataFrame) -> dict[str, float]:
    """The scores of one method under one protocol, number of shots and condition."""
    # Across structures, one specimen may lack a class, so an episode's structures are scored together.
    pooled = PROTOCOLS[predictions["protocol"].iloc[0]].across
    trials = [trial for _, trial in predictions.groupby(["episode"] if pooled else ["structure", "episode"])]
    counts = [confusion(trial)[0] for trial in trials]
    precision, recall, f1 = np.array([[_macro(each) for each in class_scores(count)] for count in counts]).T
    low, high = _interval(predictions, trials)

    right = predictions["prediction"] == predictions["label"]
    sets = predictions["prediction_set"]
    named = predictions[predictions["healthy"].notna()]
    is_healthy, called_healthy = named["label"] == named["healthy"], named["prediction"] == named["healthy"]
    bins = reliability(predictions)
    return {
        "macro_f1": f1.mean(),
        "macro_f1_low": low,
        "macro_f1_high": high,
        "macro_f1_sd": f1.std(ddof=1) if len(f1) > 1 else np.nan,
        "accuracy": np.mean([np.trace(count) / count.sum() for count in counts]),
        "macro_precision": precision.mean(),
        "macro_recall": recall.mean(),
        "damage_found": called_damaged(named)[~is_healthy].mean(),
        "healthy_cleared": called_healthy[is_healthy].mean(),
        "detection_accuracy": called_healthy.where(is_healthy, called_damaged(named)).mean(),
        "calibration_error": (bins["n"] * (bins["confidence"] - bins["accuracy"]).abs()).sum() / len(predictions),
        "set_coverage": np.mean([label in labels for label, labels in zip(predictions["label"], sets, strict=True)]),
        "set_size": sets.map(len).mean(),
        "share_ok": (predictions["status"] == Status.OK).mean(),
        "accuracy_when_ok": right[predictions["status"] == Status.OK].mean(),
        "share_sensor_fault": (predictions["status"] == Status.SENSOR_FAULT).mean(),
        "learn_s": predictions["learn_s"].mean(),
        "predict_ms": 1000 * predictions["predict_s"].mean(),
        "n_trials": len(trials),
        "n_predictions": len(predictions),
        **ordinal_scores(predictions),
    }


def called_damaged(predictions: pd.DataFrame) -> pd.Series:
    return predictions["prediction"].notna() & (predictions["prediction"] != predictions["healthy"])


def ordinal_scores(predictions: pd.DataFrame) -> dict[str, float]:
    """Where a method orders its classes, how many stages it is off on average; and its error in a severity."""
    scores = {}
    ordered = predictions.reindex(columns=["stages", "label", "prediction"]).dropna()
    if len(ordered):
        places = {text: {stage: k for k, stage in enumerate(json.loads(text))} for text in set(ordered["stages"])}
        steps = [places[text].get(true, np.nan) - places[text][given] for text, true, given in ordered.to_numpy()]
        scores["stage_error"] = pd.Series(steps).abs().mean()
    for name in predictions:
        if f"estimated_{name}" in predictions:
            scores[f"{name}_rmse"] = np.sqrt(((predictions[f"estimated_{name}"] - predictions[name]) ** 2).mean())
    return scores


def reliability(predictions: pd.DataFrame) -> pd.DataFrame:
    """Mean confidence and accuracy in equal bins of confidence."""
    table = pd.DataFrame(
        {"confidence": predictions["confidence"], "right": predictions["prediction"] == predictions["label"]}
    )
    bins = np.minimum(table["confidence"] * N_CONFIDENCE_BINS // 1, N_CONFIDENCE_BINS - 1).to_numpy()
    return table.groupby(bins).agg(confidence=("confidence", "mean"), accuracy=("right", "mean"), n=("right", "size"))


def _interval(predictions: pd.DataFrame, trials: list[pd.DataFrame]) -> tuple[float, float]:
    """The 95% bootstrap interval of macro-F1. Windows of a recording are alike, so whole ones are resampled."""
    by_structure = predictions["structure"].nunique() >= MIN_STRUCTURES
    keys = ["structure"] if by_structure else ["structure", "recording"]
    units = predictions.groupby(keys).ngroup()
    strata = (
        (units * 0 if by_structure else predictions.groupby(["structure", "label"]).ngroup()).groupby(units).first()
    )
    if strata.value_counts().max() < 2:
        return np.nan, np.nan
    random = np.random.default_rng(0)
    weights = np.empty((N_RESAMPLES, len(strata)))
    for members in strata.groupby(strata).indices.values():
        weights[:, members] = random.multinomial(len(members), np.full(len(members), 1 / len(members)), N_RESAMPLES)

    total, mass = np.zeros((2, N_RESAMPLES))
    for trial in trials:
        own, index = np.unique(units[trial.index], return_inverse=True)
        share = weights[:, own].mean(axis=1)
        total += share * macro_f1(np.tensordot(weights[:, own], confusions(trial, index)[0], 1))
        mass += share
    low, high = np.quantile(total[mass > 0] / mass[mass > 0], [0.025, 0.975])
    return float(low), float(high)
