"""The report of a diagnosis."""

import os

import numpy as np
import pandas as pd

from spanwise.methods import Model
from spanwise.records import Diagnosis, Records, Status
from spanwise.report.evidence import exhibits
from spanwise.report.page import is_simulated, write_page
from spanwise.report.timeline import moments, timeline
from spanwise.report.tracking import tracking
from spanwise.report.verdict import UNCHANGED, alarm_lines, findings, summarise

MOST_FINDINGS = 12
MOST_TABLE_ROWS = 500
#: With fewer records than this, the timeline shows their windows.
FEW_RECORDS = 8

_SHOWN = {
    "recording": "record",
    "time": "time",
    "start_s": "from (s)",
    "label": "given label",
    "prediction": "best class",
    "confidence": "confidence",
    "prediction_set": "candidates",
    "novelty": "novelty",
    "status": "status",
    "changed_near": "changed near",
}


def write_report(path: str | os.PathLike[str], model: Model, records: Records, diagnosis: Diagnosis) -> None:
    """Write one offline HTML file: the verdict, a timeline, the evidence, data quality and the model.

    Parameters
    ----------
    diagnosis : what ``model.predict(records)`` gave. A sample of the records is read again for the evidence.
    """
    rows, quality = diagnosis.to_frame(), diagnosis.quality()
    # Modes are tracked in whole records, so their windows would show another, blunter novelty.
    by_window = len(rows) < FEW_RECORDS and rows.filter(regex=r"^f\d+_hz$").isna().all(axis=None)
    points, unit = (diagnosis.windows(), "window") if by_window else (rows, "record")
    found = findings(rows)
    counts = found[found != Status.UNREADABLE].value_counts()
    # What needs attention comes first.
    in_order = sorted(counts.index, key=lambda name: (name in (str(model.healthy), UNCHANGED), name in list(Status)))
    evidence = [(name, counts[name], exhibits(model, records[found == name])) for name in in_order[:MOST_FINDINGS]]
    if "file" in rows:
        # As the user wrote it, which is shorter than the recording's whole path.
        rows["recording"] = rows["file"].fillna(rows["recording"])
        quality["recording"] = rows["recording"].to_numpy()[quality["row"].to_numpy(int)]
    doubtful_first = np.argsort(rows["status"] == Status.OK, kind="stable")[:MOST_TABLE_ROWS]
    shown = rows.iloc[np.sort(doubtful_first)].filter(list(_SHOWN)).rename(columns=_SHOWN).dropna(axis=1, how="all")
    write_page(
        path,
        "diagnosis.html",
        title=", ".join(map(str, rows["structure"].dropna().unique()[:3])) if "structure" in rows else "",
        simulated=is_simulated(rows),
        verdict=summarise(rows, model),
        alarms=alarm_lines(rows, model),
        tracking=tracking(getattr(model, "detector", None), rows),
        latest=_latest(rows, found),
        timeline=timeline(points, model.classes, unit),
        unit=unit,
        has_novelty=rows["novelty"].notna().any(),
        evidence=[each for each in evidence if each[2]],
        worth_labelling=rows["recording"][diagnosis.worth_labelling(3).index].tolist(),
        n_findings=len(counts),
        n_records=len(rows),
        records=shown if model.classes else shown.drop(columns="candidates"),
        quality=quality.drop(columns="row").head(MOST_TABLE_ROWS),
        n_problems=len(quality),
        model=model,
        settings=model.settings.model_dump(),
    )


def _latest(rows: pd.DataFrame, found: pd.Series) -> dict[str, object] | None:
    times = moments(rows)
    if times is None or len(rows) < 2:
        return None
    last = times.idxmax()
    return {"time": times[last], "finding": found[last], "uncertain": rows["status"][last] == Status.UNCERTAIN}
