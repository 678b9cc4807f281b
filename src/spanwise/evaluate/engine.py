"""Runs every method on every episode, in parallel, keeping each finished trial so that a killed study resumes."""

import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from spanwise.evaluate.audit import confounds, refuse_shared_samples
from spanwise.evaluate.corruption import CLEAN, condition_name, corrupted
from spanwise.evaluate.protocols import NOTHING, Episode, episodes, find_protocol, structures_of
from spanwise.evaluate.results import Results
from spanwise.evaluate.staging import stage
from spanwise.evaluate.study import Study, Variant, read_study
from spanwise.io import write_table
from spanwise.methods import Model
from spanwise.methods.ultrasonic import ImageModel, StagedModel
from spanwise.records import InputError, Records, SpanwiseError, progress


def run(
    study: Study | str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    data: Records | None = None,
    source: Records | None = None,
    n_jobs: int = 1,
) -> Results:
    """Run a study.

    Parameters
    ----------
    study : a `Study`, or the path of its file.
    output : a folder in which finished trials are kept. Run again with it, and only the missing ones are run.
    data, source : records to use in place of those that the study names.
    n_jobs : worker processes; -1 for one a core.
    """
    from joblib import Parallel, delayed

    study = study if isinstance(study, Study) else read_study(study)
    variants, conditions = study.variants(), (CLEAN, *study.snr_db, *study.faults)
    across = any([find_protocol(name).across for name in study.protocol])  # noqa: C419 - checks every name
    if data is None:
        if study.data is None:
            raise InputError(f'{study.title}: the study names no data. Add `data = "records.csv"`.')
        data = study.data.records()
    if source is None:
        source = study.source.records() if study.source else NOTHING
    names = structures_of(data)
    structures = {name: data[names == name] for name in dict.fromkeys(names.tolist())}

    tables: list[pd.DataFrame] = []
    skipped: dict[str, str] = {}
    release = version("spanwise")
    with _folders(output) as (trials, scratch):
        source, source_digest = stage(source, scratch / "source")
        for name, group in ({"all structures": data} if across else structures).items():
            group, digest = stage(group, scratch / "data")
            work = []
            for episode in episodes(study, group):
                episode = replace(episode, source=source + episode.source) if len(source) else episode
                refuse_shared_samples(episode)
                identity = _identity(episode, f"{release}{source_digest}{digest}{study.seed}{conditions}")
                for variant in variants:
                    key = hashlib.sha256(f"{identity}{variant}{variant.model(0).settings!r}".encode()).hexdigest()[:24]
                    work.append((episode, variant, trials / f"{key}.parquet"))
            missing = [trial for trial in work if not trial[2].exists()]
            with progress.task(f"Evaluating {name}", len(missing)) as advance:
                jobs = (delayed(_run_trial)(*trial, study.seed, conditions) for trial in missing)
                for (_, variant, _), reason in zip(missing, Parallel(n_jobs, return_as="generator")(jobs), strict=True):
                    if reason:
                        skipped.setdefault(f"{variant.label} on {name}", reason)
                    advance(1)
            tables += [pd.read_parquet(path) for _, _, path in work if path.exists()]
    if not tables:
        raise InputError(f"{study.title}: no method could run. {next(iter(skipped.values()), 'It has no records.')}")
    warnings = [f"Known leak of {name}: {leak}" for name in study.protocol for leak in find_protocol(name).leaks]
    warnings += confounds(structures)
    warnings += [f"Skipped {trial}. {reason}" for trial, reason in skipped.items()]
    return Results(study, pd.concat(tables, ignore_index=True), warnings)


def predict_episode(
    model: Model, episode: Episode, unlabelled: bool = False, conditions: Sequence[str | float] = (CLEAN,)
) -> pd.DataFrame:
    """Fit and adapt a new model, and give one row per prediction. The model never sees a scored row's label."""
    started = time.perf_counter()
    model = episode.adapt(model, unlabelled)
    learn_s = time.perf_counter() - started
    if len(model.classes) < 2:
        raise InputError(f"{model.method.name}: it learnt no classes to tell apart. Give it shots with n_shots.")

    tables = []
    for condition in conditions:
        started = time.perf_counter()
        table = model.predict(corrupted(episode.test.with_columns(label=None), condition, episode.number)).to_frame()
        tables.append(
            table.assign(
                # Labels are stored as text, so that tables of all structures join.
                label=[str(label) for label in episode.test.column("label")],
                prediction=table["prediction"].map(str, na_action="ignore"),
                prediction_set=[[str(label) for label in labels] for labels in table["prediction_set"]],
                stages=json.dumps(list(map(str, model.classes))) if isinstance(model, StagedModel) else None,
                history=json.dumps(model.history) if isinstance(model, ImageModel) else None,
                healthy=None if model.healthy is None else str(model.healthy),
                protocol=episode.protocol,
                structure=episode.structure,
                episode=episode.number,
                n_shots=episode.n_shots,
                condition=condition_name(condition),
                learn_s=learn_s,
                predict_s=(time.perf_counter() - started) / len(table),
            )
        )
    return pd.concat(tables, ignore_index=True)


def _run_trial(
    episode: Episode, variant: Variant, path: Path, seed: int, conditions: Sequence[str | float]
) -> str | None:
    """Store one trial's predictions, or give the reason why the method cannot run."""
    try:
        with progress.listening(None):
            table = predict_episode(variant.model(seed + episode.number), episode, variant.unlabelled, conditions)
    except SpanwiseError as error:
        return str(error)
    write_table(table.assign(method=variant.label), path)
    return None


def _identity(episode: Episode, context: str) -> str:
    """Changes with any row, label or covariate of the episode."""
    digest = hashlib.sha256(context.encode())
    for value in vars(episode).values():
        if isinstance(value, Records):
            digest.update(" ".join(source.key for source in value.sources).encode())
            value = value.to_frame().to_json(orient="split", date_format="iso", default_handler=str)
        digest.update(str(value).encode())
    return digest.hexdigest()


@contextmanager
def _folders(output: str | os.PathLike[str] | None) -> Iterator[tuple[Path, Path]]:
    """A folder for finished trials, and a scratch folder that the next run clears if this one is killed."""
    with tempfile.TemporaryDirectory(prefix="spanwise-") as temporary:
        trials = Path(output or temporary).resolve() / "trials"
        scratch = trials / "scratch"
        try:
            scratch.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{output}: no folder can be made there ({error.strerror}). Choose another.") from error
        try:
            yield trials, scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
