"""What people tell the monitor: findings, new references and acknowledgements. The next round acts on them."""

import time
from datetime import datetime
from typing import Any

from spanwise.io.labels import SPAN_ALIASES
from spanwise.io.problems import FileProblem, explained
from spanwise.io.sheets import read_sheet
from spanwise.monitor.fleet import Fleet, Structure, as_moment
from spanwise.monitor.store import Store
from spanwise.records import InputError

MAX_LABEL = 100
MAX_NOTE = 2000
STANDING = "state IN ('waiting', 'learnt')"


def add_finding(
    store: Store,
    structure: Structure,
    start: datetime | str,
    stop: datetime | str,
    label: str | None,
    note: str = "",
    from_sheet: bool = False,
) -> int:
    """Queue a finding, or with no label a new reference, inside the caller's transaction. Gives its id."""
    try:
        start_s, stop_s = (structure.seconds(as_moment(each)) for each in (start, stop))
    except (ValueError, OverflowError) as error:
        raise InputError(f"{structure.name}: {error}.") from None
    if stop_s <= start_s:
        raise InputError(f"{structure.name}: the span does not stop after it starts. Correct its times.")
    if label is not None and not 0 < len(label := " ".join(label.split())) <= MAX_LABEL:
        raise InputError(f"{structure.name}: a label takes 1 to {MAX_LABEL} characters. Name the state that was found.")
    other = store.row(
        f"SELECT * FROM findings WHERE structure = ? AND {STANDING} AND start_s < ? AND stop_s > ?",
        *(structure.name, stop_s, start_s),
    )
    if other:
        raise InputError(
            f"{structure.name}: the span overlaps {other['label'] or 'the reference'}, from "
            f"{structure.clock(other['start_s'])} to {structure.clock(other['stop_s'])}. "
            "Shorten it, or withdraw the other."
        )
    given: dict[str, Any] = {"label": label, "note": _checked(note), "from_sheet": from_sheet, "given_s": time.time()}
    store.update("structures", structure.name, stale=1)
    return store.insert("findings", structure=structure.name, start_s=start_s, stop_s=stop_s, **given)


def withdraw(store: Store, finding: int, from_sheet: bool = False) -> str:
    """Take a finding back. Gives its structure."""
    row = store.row("SELECT * FROM findings WHERE id = ?", finding)
    if row is None:
        raise InputError(f"finding {finding}: there is no such finding. Check the number.")
    if row["from_sheet"] and not from_sheet:
        raise InputError(f"finding {finding}: it comes from the table of findings. Remove its row there.")
    store.update("findings", finding, state="withdrawn")
    store.update("structures", row["structure"], stale=1)
    return str(row["structure"])


def acknowledge(store: Store, alert: int, note: str = "") -> str:
    """Mark an alert as seen by a person. Gives its structure."""
    row = store.row("SELECT * FROM alerts WHERE id = ?", alert) if 0 < alert < 2**63 else None
    if row is None:
        raise InputError(f"alert {alert}: there is no such alert. `spanwise monitor --once` lists them.")
    if row["acknowledged_s"] is None:
        store.update("alerts", alert, acknowledged_s=time.time(), note=_checked(note))
    return str(row["structure"])


def follow_sheet(store: Store, fleet: Fleet) -> None:
    """Bring the findings that came from the fleet's table into line with it, wholly or not at all."""
    with explained(str(fleet.findings), "a table of findings"):
        wanted = _sheet_rows(fleet) if fleet.findings else {}
    names = {each.name for each in fleet.structures}
    with store.transaction():
        for row in store.rows("SELECT * FROM findings WHERE from_sheet AND state != 'withdrawn'"):
            key = row["structure"], row["start_s"], row["stop_s"], row["label"]
            if wanted.pop(key, None) is None and row["structure"] in names:
                withdraw(store, row["id"], from_sheet=True)
        for (name, start_s, stop_s, label), (line, note) in wanted.items():
            structure = fleet.structure(name)
            try:
                add_finding(store, structure, structure.local(start_s), structure.local(stop_s), label, note, True)
            except InputError as error:
                raise InputError(f"{fleet.findings}: line {line}: {error}") from None


def _sheet_rows(fleet: Fleet) -> dict[tuple[str, float, float, str | None], tuple[int, str]]:
    assert fleet.findings
    aliases = SPAN_ALIASES | {"bridge": "structure", "specimen": "structure", "finding": "label"}
    sheet = read_sheet(fleet.findings, aliases, lambda names, _: {"start", "stop"} <= set(names))
    if sheet is None:
        raise FileProblem("it lacks the columns structure, start, stop and label. Put those names in its first row.")
    by_name, order = {each.name.casefold(): each for each in fleet.structures}, fleet.structures[0].date_order
    columns = [sheet.times("start", order), sheet.times("stop", order)]
    texts = [sheet.text(name) for name in ("structure", "label", "role", "note")]
    rows = {}
    for line, start, stop, name, label, role, note in zip(sheet.lines, *columns, *texts, strict=True):
        structure = fleet.structures[0] if not name and len(by_name) == 1 else by_name.get((name or "").casefold())
        if structure is None:
            raise FileProblem(f"line {line}: the fleet has no structure {name or ''!r}. Correct the name.")
        is_reference = (role or "").casefold() == "reference"
        if not (start and stop and (label or is_reference)):
            raise FileProblem(
                f"line {line}: it needs a start, a stop, and a label or the role reference. Fill them in."
            )
        span_s = structure.seconds(start), structure.seconds(stop)
        rows[structure.name, *span_s, None if is_reference else " ".join(label.split())] = line, note or ""
    return rows


def _checked(note: str) -> str:
    if len(note) > MAX_NOTE:
        raise InputError(f"note: it is over {MAX_NOTE:,} characters. Shorten it.")
    return note.strip()
