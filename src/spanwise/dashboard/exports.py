"""The fleet as files: one offline page for the owner, and tables."""

import os
from pathlib import Path

import pandas as pd

from spanwise.dashboard.views import detail, overview, render
from spanwise.io import write_table
from spanwise.io.atomic import replacing
from spanwise.io.writers import as_csv_cells
from spanwise.monitor import Fleet, Standing
from spanwise.monitor.history import exported
from spanwise.monitor.standing import standings
from spanwise.monitor.store import open_store
from spanwise.records import InputError, progress

#: Files whose modes are drawn, shared among the structures so that the page can still be sent by mail.
MOST_POINTS = 10_000
_SUMMARISED = ("frequency_hz", "compensated_hz", "reference_hz", "temperature_c", "coverage", "n_files", "n_set_aside")


def write_fleet(fleet: Fleet, path: str | os.PathLike[str]) -> None:
    """Write the whole dashboard as one ``.html`` file, or every file's verdict as ``.csv`` or ``.parquet``."""
    target = Path(path).resolve()
    if target.suffix.lower() not in (".html", ".htm", ".csv", ".parquet"):
        raise InputError(f"{path}: a fleet is saved as a page or a table. End the name in .html, .csv or .parquet.")
    folders = [fleet.state, *(each.folder for each in fleet.structures)]
    logs = [each.log for each in fleet.structures if each.log]
    if any(map(target.is_relative_to, folders)) or target == fleet.findings or any(target.match(str(e)) for e in logs):
        raise InputError(f"{path}: the monitor reads that file or folder. Choose another place.")
    is_page, parts = target.suffix.lower().startswith(".htm"), []
    with open_store(fleet.state) as store, store.transaction(writing=False):
        ranked = standings(store, fleet)
        context, n_points = overview(store, fleet, ranked), min(600, max(100, MOST_POINTS // len(ranked)))
        with progress.task("Gathering the fleet", len(ranked)) as advance:
            for each in ranked:
                parts.append(detail(store, each, n_points) if is_page else exported(store, each.structure))
                advance(1)
    if is_page:
        page = render("fleet.html", True, **context, details=parts, csv=as_csv(ranking(ranked)), live=None)
        with replacing(path) as temporary:
            temporary.write_text(page, encoding="utf-8", errors="replace")
        return
    table = pd.concat(parts)
    write_table(
        table.assign(time=pd.to_datetime(table["time"], utc=True)) if table["time"].dtype == object else table, path
    )


def ranking(ranked: list[Standing]) -> pd.DataFrame:
    """The fleet's table, one row for each structure."""
    return pd.DataFrame(
        {
            "structure": each.structure.name,
            "concern": each.concern.words,
            "verdict": each.verdict,
            "latest_file": (last_s := each.summary.get("last_s")) and each.structure.local(last_s).isoformat(),
            **{name: each.summary.get(name) for name in _SUMMARISED},
            "model_version": each.summary.get("version"),
            "alerts": " | ".join(f"{alert['kind']}: {alert['text']}" for alert in each.alerts),
            "origin": "simulated" if each.simulated else None,
        }
        for each in ranked
    ).convert_dtypes()


def as_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return str(as_csv_cells(table).to_csv(index=False, lineterminator="\n"))
