"""`spanwise watch`"""

from pathlib import Path
from typing import Annotated

import typer

from spanwise.cli import options
from spanwise.cli.diagnose import PARTLY_READ
from spanwise.cli.terminal import complain, one_line, print_frame


def watch(
    model: Annotated[Path, typer.Argument(help="A model that was adapted to a reference.")],
    data: Annotated[
        list[str] | None, typer.Argument(help="The structure's history: manifests, data files, folders or globs.")
    ] = None,
    false_alarms_per_year: Annotated[
        float, typer.Option(metavar="RATE", help="The budget. A lower one asks a change to last longer.")
    ] = 1.0,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the episodes to a .csv or .parquet.")
    ] = None,
    sample_rate_hz: options.SampleRate = None,
    select: options.Select = None,
    time_unit: options.TimeUnit = None,
    date_order: options.DateOrder = None,
) -> None:
    """List the alarms in one structure's history, or without DATA say what its reference can detect.

    \b
    Example:
      spanwise watch bridge.model 2026/ --false-alarms-per-year 0.5 -o alarms.csv
    """
    import math

    import pandas as pd

    import spanwise
    from spanwise.methods.detection.alarming import Alarming
    from spanwise.methods.detection.sensitivity import detection_curves, smallest_drops
    from spanwise.records import Status
    from spanwise.report.tracking import smallest_in_words
    from spanwise.report.verdict import alarm_lines

    if output and (not data or output.suffix.lower() not in (".csv", ".parquet")):
        raise spanwise.InputError(f"{output}: episodes are written as .csv or .parquet, from DATA. Give both.")
    adapted = spanwise.load(model)
    if not isinstance(adapted, Alarming):
        raise spanwise.InputError(f"{model}: {adapted.method.name} raises no alarms. Adapt a default method.")
    threshold = adapted.alarm_rule.threshold(false_alarms_per_year)
    if not data:
        print(f"An alarm takes at least {math.ceil(threshold)} novel records. As for false alarms, ", end="")
        print(f"{adapted.alarm_rule.describe()}.")
        if detector := getattr(adapted, "detector", None):
            smallest = smallest_drops(detection_curves(detector))
            print(smallest_in_words(smallest))
            modes = {"frequency (Hz)": detector.usual_hz(True), "smallest drop (%)": 100 * smallest.to_numpy()[1:]}
            print_frame(pd.DataFrame({"mode": smallest.index[1:], **modes}))
        return
    records = spanwise.read(
        data, sample_rate_hz=sample_rate_hz, select=select, time_unit=time_unit, date_order=date_order
    )
    options.protect_inputs([output], [model, *data], [records])
    rows = adapted.predict(records).to_frame()
    if rows["novelty"].isna().all():
        raise spanwise.InputError(f"{model}: it knows no healthy state to compare with. Adapt it to a reference.")
    episodes = adapted.alarms(rows, false_alarms_per_year)
    if output:
        spanwise.io.write_table(episodes, output)
    elif len(episodes):
        print_frame(episodes)
    for line in alarm_lines(rows, adapted, false_alarms_per_year):
        print(one_line(line))
    unread = rows.loc[rows["status"] == Status.UNREADABLE, "note"]
    for note in dict.fromkeys(unread):
        complain(f"Not diagnosed: {note}")
    if len(unread):
        raise typer.Exit(PARTLY_READ)
