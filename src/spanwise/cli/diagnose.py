"""`spanwise diagnose`"""

from pathlib import Path
from typing import Annotated

import typer

from spanwise.cli import options
from spanwise.cli.terminal import complain, one_line, print_frame

#: Results were written, but some rows could not be read. 1 is an error and 2 a wrong usage.
PARTLY_READ = 3


def diagnose(
    model: Annotated[Path, typer.Argument(help="A model from `spanwise adapt` or `spanwise export`.")],
    data: Annotated[list[str], typer.Argument(help="Manifests, data files, folders or globs.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write every column to a .csv or .parquet.")
    ] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a report as one HTML file.")] = None,
    windows: Annotated[bool, typer.Option("--windows", help="Give a row for each window, not each record.")] = False,
    sample_rate_hz: options.SampleRate = None,
    select: options.Select = None,
    time_unit: options.TimeUnit = None,
    date_order: options.DateOrder = None,
    cluster: options.Cluster = None,
) -> None:
    """Say what state each record shows, and how far that can be trusted.

    A file that cannot be read is reported in its row, the rest are diagnosed, and the exit code is 3.

    \b
    Example:
      spanwise diagnose bridge.model today/ -o today.csv --report today.html
    """
    import spanwise
    from spanwise.records import Status
    from spanwise.report.verdict import summarise

    if output and output.suffix.lower() not in (".csv", ".parquet"):
        raise spanwise.InputError(f"{output}: results are written as CSV or Parquet. End the name in .csv or .parquet.")
    adapted = spanwise.load(model)
    records = spanwise.read(
        data, sample_rate_hz=sample_rate_hz, select=select, time_unit=time_unit, date_order=date_order
    )
    options.protect_inputs([output, report], [model, *data], [records])
    if cluster is None:
        diagnosis = adapted.predict(records)
    else:
        diagnosis = spanwise.cluster.predict(adapted, records, cluster, windows or bool(report))
    rows = diagnosis.to_frame()
    table = diagnosis.windows() if windows else rows

    if output:
        spanwise.io.write_table(table, output)
        print(one_line(summarise(rows, adapted).headline))
    else:
        shown = table.filter(["recording", "start_s", "prediction", "confidence", "novelty", "status", "note"])
        print_frame(shown.dropna(axis=1, how="all"))
    if report:
        spanwise.report.write_report(report, adapted, records, diagnosis)
    unread = rows.loc[rows["status"] == Status.UNREADABLE, "note"]
    for note in dict.fromkeys(unread):
        complain(f"Not diagnosed: {note}")
    if len(unread):
        raise typer.Exit(PARTLY_READ)
