"""Runs every method on every episode, in parallel, keeping each finished trial so that a killed study resumes."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from spanwise.cluster import Workers, connect
from spanwise.evaluate.audit import confounds, refuse_shared_samples
from spanwise.evaluate.cache import Cache, episode_digest
from spanwise.evaluate.corruption import CLEAN
from spanwise.evaluate.protocols import NOTHING, episodes, find_protocol
from spanwise.evaluate.results import Results
from spanwise.evaluate.staging import stage
from spanwise.evaluate.study import Study
from spanwise.evaluate.study_file import read_study
from spanwise.evaluate.transfers import Transfer, by_structure, transfers
from spanwise.evaluate.trials import Fit, Trial
from spanwise.evaluate.variants import Variant
from spanwise.io import write_table
from spanwise.records import InputError, Records, progress

Folder = str | os.PathLike[str]


def run(
    study: Study | Folder,
    output: Folder | None = None,
    *,
    data: Records | None = None,
    source: Records | None = None,
    n_jobs: int = 1,
    cache: Folder | None = None,
    cluster: Any = None,
) -> Results:
    """Run a study.

    Parameters
    ----------
    study : a `Study`, or the path of its file.
    output : a folder in which finished fits and trials are kept. Run again with it, and only the missing ones are run.
    data, source : records to use in place of those that the study names.
    n_jobs : worker processes; -1 for one a core.
    cache : a folder to keep them in instead, which several studies can share.
    cluster : a Dask scheduler's address, or a client, whose workers see `output` and `cache` at the same paths.
    """
    study = study if isinstance(study, Study) else read_study(study)
    variants = study.variants()
    across = any([find_protocol(name).across for name in study.protocol])  # noqa: C419 - checks every name
    if data is None:
        if study.data is None:
            raise InputError(f'{study.title}: the study names no data. Add `data = "records.csv"`.')
        data = study.data.records()
    if source is None:
        source = study.source.records() if study.source else NOTHING

    scored: dict[str, Records] = {}
    with connect(cluster, n_jobs) as workers, _folders(output) as (folder, scratch):
        running = _Run(study, variants, workers, Cache(Path(cache).resolve() if cache else folder), scratch)
        for transfer in transfers(study, source, data, across):
            running.evaluate(transfer, across)
            scored |= by_structure(transfer.data)
    if not running.tables:
        reason = next(iter(running.skipped.values()), "It has no records.")
        raise InputError(f"{study.title}: no method could run. {reason}")
    warnings = [f"Known leak of {name}: {leak}" for name in study.protocol for leak in find_protocol(name).leaks]
    warnings += [
        f"The audit cannot see what {path} was fitted on. Make sure that it was on other structures."
        for path in dict.fromkeys(variant.fitted for variant in variants if variant.fitted)
    ]
    warnings += confounds(scored)
    warnings += [f"Skipped {trial}. {reason}" for trial, reason in running.skipped.items()]
    return Results(study, pd.concat(running.tables, ignore_index=True), warnings)


@dataclass(frozen=True)
class _Planned:
    trial: Trial
    fit: Fit | None
    path: Path


@dataclass
class _Run:
    study: Study
    variants: list[Variant]
    workers: Workers
    cache: Cache
    scratch: Path
    tables: list[pd.DataFrame] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    failed_fits: dict[Path, str] = field(default_factory=dict)

    def evaluate(self, transfer: Transfer, across: bool) -> None:
        source, source_samples = stage(transfer.source, self.scratch / "source")
        for name, group in ({"all structures": transfer.data} if across else by_structure(transfer.data)).items():
            group, samples = stage(group, self.scratch / "data")
            work = list(self._plan(source, group, source_samples + samples * across, samples))
            missing = {each.path: each for each in work if not each.path.exists()}
            self._fit([each.fit for each in missing.values() if each.fit])
            reasons = self._try(name, list(missing.values()))
            for each in work:
                label = each.trial.variant.label
                if each.path in reasons:
                    self.skipped.setdefault(f"{label} on {transfer.name or name}", reasons[each.path])
                    continue
                columns = {"transfer": transfer.name, "fit_s": each.fit and self.cache.fit_s(each.fit)}
                known = {key: value for key, value in columns.items() if value is not None}
                self.tables.append(pd.read_parquet(each.path).assign(method=label, **known))

    def _plan(self, source: Records, group: Records, source_samples: str, samples: str) -> Iterator[_Planned]:
        study = self.study
        conditions: tuple[str | float, ...] = (CLEAN, *study.snr_db, *study.faults)
        for whole in episodes(study, group):
            whole = replace(whole, source=source + whole.source) if len(source) else whole
            refuse_shared_samples(whole)
            fed = {
                diet: replace(whole, source=diet.source(whole.source), shots=diet.shots(whole.shots, group, whole.test))
                for diet in {variant.diet for variant in self.variants}
            }
            digests = {diet: episode_digest(episode, source_samples + samples) for diet, episode in fed.items()}
            fit_seed = study.seed + (whole.number % study.n_fits if study.n_fits else whole.number)
            for variant in self.variants:
                episode = fed[variant.diet]
                fit = self.cache.fit(
                    variant.model(fit_seed), NOTHING if variant.fitted else episode.source, source_samples
                )
                trial = Trial(
                    episode, variant, study.seed + whole.number, conditions, study.measure, fit.path if fit else None
                )
                yield _Planned(trial, fit, self.cache.trial_path(trial, digests[variant.diet]))

    def _fit(self, fits: list[Fit]) -> None:
        distinct = {fit.path: fit for fit in fits if fit.path not in self.failed_fits}
        fits = [fit for fit in distinct.values() if not self.cache.has(fit)]
        with progress.task("Fitting the source", len(fits)) as advance:
            for fit, outcome in zip(fits, self.workers.map(Fit.run, ((fit,) for fit in fits)), strict=True):
                if isinstance(outcome, str):
                    self.failed_fits[fit.path] = outcome
                else:
                    self.cache.keep(fit, *outcome)
                advance(1)

    def _try(self, name: str, work: list[_Planned]) -> dict[Path, str]:
        """Store each trial's predictions, and give the reason for each that could not run."""
        failed = self.failed_fits
        reasons = {each.path: failed[each.fit.path] for each in work if each.fit and each.fit.path in failed}
        work = [each for each in work if each.path not in reasons]
        with progress.task(f"Evaluating {name}", len(work)) as advance:
            for each, outcome in zip(work, self.workers.map(Trial.run, ((each.trial,) for each in work)), strict=True):
                if isinstance(outcome, str):
                    reasons[each.path] = outcome
                else:
                    write_table(outcome, each.path)
                advance(1)
        return reasons


@contextmanager
def _folders(output: Folder | None) -> Iterator[tuple[Path, Path]]:
    """The study's folder, and a scratch folder that the next run clears if this one is killed."""
    with tempfile.TemporaryDirectory(prefix="spanwise-") as temporary:
        folder = Path(output or temporary).resolve()
        scratch = folder / ".scratch"
        try:
            scratch.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{output}: no folder can be made there ({error.strerror}). Choose another.") from error
        try:
            yield folder, scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
