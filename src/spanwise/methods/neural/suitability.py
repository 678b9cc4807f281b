"""Does this source suit my bridge? The bridge paper's transfer diagnostics, and whether it covers the weather."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from spanwise.methods.conditions import condition_names, outside_conditions
from spanwise.methods.gathering import covariate_values
from spanwise.methods.model import Data, Model, as_records
from spanwise.methods.neural import distances
from spanwise.methods.neural.corpus import Corpus
from spanwise.methods.neural.features import need_torch
from spanwise.methods.neural.model import NetworkModel
from spanwise.methods.neural.settings import NetworkSettings
from spanwise.records import InputError, Records
from spanwise.records.display import notebook_html

MOST_EXAMPLES = 512
FEWEST_EXAMPLES = 10
#: In the target's own spreads: two sets whose projections lie further apart than this hardly overlap.
FAR = 2.0
#: A few distinct states give a low rank too, so it is judged beside the untrained encoder's.
COLLAPSED_RANK = 2.0
COLLAPSED_RANK_SHARE = 0.25
#: The share of the target's records whose weather the source must have seen.
COVERED = 0.9


@dataclass(frozen=True, repr=False)
class Suitability:
    """`distances` has a row for each representation, and `conditions` one for each kind of weather.

    `points` holds the two main components of the last representation's features, with each one's `set`.
    """

    suits: bool
    verdict: str
    reasons: list[str]
    distances: pd.DataFrame
    conditions: pd.DataFrame
    points: pd.DataFrame
    simulated: bool
    log: list[str]

    def __repr__(self) -> str:
        return f"<Suitability: {self.verdict}>"

    def _repr_html_(self) -> str:
        return notebook_html(self.verdict, self.distances, self.reasons)


def suits(source: Data, target: Data, model: Model | None = None) -> Suitability:
    """Compare a sample of a source with a sample of your bridge's records. No label is read.

    Parameters
    ----------
    model : a network that was fitted on `source`. Without one, the untrained encoder is used, so that sources can
        be compared before any is fitted on.
    """
    if model is not None and not isinstance(model, NetworkModel):
        raise InputError(f"{model.method.name}: it has no encoder. Give a model of simsiam-scconv, or none.")
    source, target = as_records(source), as_records(target)
    settings = model.settings if model else NetworkSettings()
    sampled = [Corpus(each, settings.of_fit(), most_examples=MOST_EXAMPLES) for each in (source, target)]
    (theirs, their_rows), (mine, my_rows) = (corpus.examples(0) for corpus in sampled)
    for name, examples in (("source", theirs), ("target", mine)):
        if len(examples) < FEWEST_EXAMPLES:
            raise InputError(f"{name}: it gives {len(examples)} windows, and {FEWEST_EXAMPLES} are needed. Give more.")
    n_samples = min(theirs.shape[-1], mine.shape[-1])
    groups = [
        pd.factorize(np.array(records.column("recording")))[0][rows]
        for records, rows in ((source, their_rows), (target, my_rows))
    ]
    features = _representations(theirs[..., :n_samples], mine[..., :n_samples], settings, model)
    table = pd.DataFrame(
        {
            "representation": name,
            "proxy_a_distance": distances.proxy_a_distance(a, b, *groups),
            "sliced_wasserstein": (apart := distances.sliced_wasserstein(a, b)),
            "in_target_spreads": apart / max(distances.usual_spread(b), 1e-12),
            "target_rank": distances.effective_rank(b),
        }
        for name, (a, b) in features.items()
    )
    conditions = _coverage(source, target)
    doubts, remarks = _judged(table, conditions, bool(target.overlaps(source).any()))
    return Suitability(
        suits=not doubts,
        verdict="This source may not suit your bridge." if doubts else "Nothing speaks against this source.",
        reasons=doubts + remarks,
        distances=table,
        conditions=conditions,
        points=_points(*list(features.values())[-2:]),
        simulated="simulated" in source.column("origin") + target.column("origin"),
        log=sampled[0].log + sampled[1].log,
    )


def _representations(
    theirs: np.ndarray, mine: np.ndarray, settings: NetworkSettings, model: NetworkModel | None
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """The features of both sets. The last but one is the best encoder's, and the last adds augmentation to that."""
    need_torch()
    import torch

    from spanwise.nn.augmentations import SEPARATE, SHARED, changed
    from spanwise.nn.encoders import measure_statistics, new_encoder
    from spanwise.nn.inference import Embedder
    from spanwise.nn.training import seeded

    untrained = new_encoder(settings, settings.fit_seed)
    measure_statistics(untrained, [torch.as_tensor(theirs[:: -(-len(theirs) // 64)])])
    encoders = {"untrained encoder": Embedder(untrained, settings)}
    if model and model.pretrained:
        encoders["pretrained encoder"] = Embedder(model.pretrained.weights.module(), settings)
    features = {name: (embed(theirs), embed(mine)) for name, embed in encoders.items()}
    with seeded(settings.fit_seed):
        augmented = changed(torch.as_tensor(theirs), settings, SHARED | SEPARATE).numpy()
    best = list(encoders)[-1]
    features[f"{best}, source augmented"] = encoders[best](augmented), features[best][1]
    # Where there is a bank of filters, its levels are what the classifier goes by.
    used = slice(untrained.n_filters or None)
    return {name: (a[:, used], b[:, used]) for name, (a, b) in features.items()}


def _coverage(source: Records, target: Records) -> pd.DataFrame:
    rows = []
    for name in condition_names(tuple(target.covariates), None):
        theirs, mine = (covariate_values(records, [name]) for records in (source, target))
        theirs, mine = theirs[np.isfinite(theirs[:, 0])], mine[np.isfinite(mine[:, 0])]
        if len(mine):
            outside = np.array(outside_conditions((name,), theirs, mine, None)) != "" if len(theirs) else np.nan
            seen = (theirs.min(), theirs.max()) if len(theirs) else (np.nan, np.nan)
            rows.append((name, *seen, mine.min(), mine.max(), 1 - np.mean(outside)))
    return pd.DataFrame(
        rows, columns=["condition", "source_low", "source_high", "target_low", "target_high", "covered"]
    )


def _judged(table: pd.DataFrame, conditions: pd.DataFrame, shared: bool) -> tuple[list[str], list[str]]:
    """What speaks against the source, and what else should be known."""
    doubts, remarks = [], []
    untrained, best = table.iloc[0], table.iloc[-2]
    if best["target_rank"] <= min(COLLAPSED_RANK, COLLAPSED_RANK_SHARE * untrained["target_rank"]):
        doubts.append("The encoder gives all your windows nearly the same features, so small distances mean nothing.")
    apart = f"The two lie {best['in_target_spreads']:.1f} of your bridge's own spreads apart"
    if best["in_target_spreads"] > FAR:
        doubts.append(f"{apart}, and hardly overlap.")
    else:
        remarks.append(f"{apart}; beyond {FAR:g} they would hardly overlap.")
    for row in conditions.itertuples():
        if np.isnan(row.covered):
            remarks.append(f"The source does not state {row.condition}, so it is not known to cover yours.")
        else:
            (doubts if row.covered < COVERED else remarks).append(
                f"The source's {row.condition} ({row.source_low:g} to {row.source_high:g}) covers {row.covered:.0%} "
                f"of your records ({row.target_low:g} to {row.target_high:g})."
            )
    if conditions.empty:
        remarks.append("Your records state no temperature, so the weather was not compared.")
    if shared:
        remarks.append("Some of your records are in the source, which makes the two look closer than they are.")
    return doubts, remarks


def _points(plain: tuple[np.ndarray, np.ndarray], augmented: tuple[np.ndarray, np.ndarray]) -> pd.DataFrame:
    sets = {"source, augmented": augmented[0], "source": plain[0], "your bridge": plain[1]}
    both = distances.unit(np.concatenate(plain))
    axes = np.linalg.svd(both - both.mean(axis=0), full_matrices=False).Vh[:2].T
    return pd.concat(
        pd.DataFrame((distances.unit(rows) - both.mean(axis=0)) @ axes, columns=["x", "y"]).assign(set=name)
        for name, rows in sets.items()
    ).reset_index(drop=True)
