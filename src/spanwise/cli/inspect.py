"""`spanwise inspect`: show what was understood of some files, and draft their manifest."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from spanwise.cli.options import DateOrder, SampleRate, Select, TimeUnit
from spanwise.cli.terminal import complain, one_line, print_table

if TYPE_CHECKING:
    from spanwise import Records

_MOST_CHANNELS_SHOWN = 64


def inspect(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Data files, a folder, a glob or a manifest.")],
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON: an object for one data file, a list for anything else.")
    ] = False,
    sample_rate_hz: SampleRate = None,
    select: Select = None,
    time_unit: TimeUnit = None,
    date_order: DateOrder = None,
    manifest: Annotated[
        Path | None, typer.Option("--manifest", "-o", metavar="CSV", help="Draft a manifest of the files here.")
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Label the draft from a table of start, stop and label.")
    ] = None,
    log: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Join a slower log, such as temperature, to the draft by time.")
    ] = None,
    log_select: Annotated[str | None, typer.Option(metavar="NAME", help="The log's channels to join.")] = None,
    log_offset_s: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Add this to the log's clock, to have the recordings'.")
    ] = None,
) -> None:
    """Show the rate, length, channels and units of sensor files, and draft their manifest.

    Files are shown as they are stored: nothing is resampled, the RMS keeps the mean, and stamps that are uneven
    by more than 1% give no rate. The exit code is 1 if any file could not be read.

    \b
    Examples:
      spanwise inspect hour_01.tdms
      spanwise inspect bridge/ -o records.csv --labels repairs.csv --log weather.dat
    """
    from spanwise import io
    from spanwise.records import InputError

    if manifest is None and (labels or log):
        raise InputError("--labels and --log fill in a manifest. Add --manifest records.csv.")
    if log is None and (log_select or log_offset_s is not None):
        raise InputError("--log-select and --log-offset-s describe a log. Add --log FILE.")
    if manifest and manifest.suffix.lower() != ".csv":
        raise InputError(f"{manifest}: a manifest is written as CSV. End the name in .csv.")
    if manifest and manifest.exists():
        raise InputError(f"{manifest}: it exists, and may hold your labels. Choose another name, or remove it.")
    records = io.read(paths, sample_rate_hz=sample_rate_hz, select=select, time_unit=time_unit, date_order=date_order)
    # A log or a table of labels may lie in the same folder as the recordings.
    others = {path.resolve() for path in (labels, log) if path}
    records = records[[getattr(source, "path", None) not in others for source in records.sources]]

    is_one_file = len(records) == 1 and getattr(records.sources[0], "path", None) == Path(paths[0]).resolve()
    found = [io.describe(records.sources[0])] if is_one_file else _describe_each(records)
    if as_json:
        print(json.dumps(found[0] if is_one_file else found, indent=2))
    elif is_one_file:
        _print_file(found[0])
    else:
        _print_files(found)

    if manifest:
        if labels:
            records = io.label_spans(records, labels, date_order)
        if log:
            records = io.join_log(records, log, offset_s=log_offset_s, select=log_select, date_order=date_order)
        io.write_manifest(records, manifest)
        complain(f"Drafted {manifest}, with {len(records)} rows. Fill in label, and role for the healthy reference.")
    if failed := [each["error"] for each in found if "error" in each]:
        for message in failed:
            complain(f"Error: {message}")
        raise typer.Exit(1)


def _describe_each(records: "Records") -> list[dict[str, Any]]:
    from spanwise.io import describe
    from spanwise.records import SpanwiseError, progress

    sources, found = dict.fromkeys(records.sources), []
    with progress.task("Inspecting", len(sources)) as advance:
        for source in sources:
            try:
                found.append(describe(source))
            except SpanwiseError as error:
                found.append({"file": source.name, "error": str(error)})
            advance(1)
    return found


def _rate(about: dict[str, Any]) -> str:
    if not about["is_time_series"]:
        return "none: a spectrum, not a time series"
    if about["sample_rate_hz"]:
        return f"{about['sample_rate_hz']:.10g} Hz"
    if not (stamps := about["uneven_stamps"]):
        return "not stated"
    if stamps["shortest_step_s"] < 0 or not stamps["usual_rate_hz"]:
        return "none: time does not run forwards"
    why = "rounded stamps" if stamps["only_rounded"] else f"uneven stamps, {stamps['n_gaps']} gaps"
    return f"about {stamps['usual_rate_hz']:.4g} Hz ({why})"


def _number(value: float | None, unit: str = "") -> str:
    return "" if value is None else f"{value:.6g}{unit}"


def _print_file(about: dict[str, Any]) -> None:
    print(one_line(about["file"]))
    facts = {
        "format": about["format"],
        "rate": _rate(about).replace("not stated", "not stated; give --sample-rate-hz, or that manifest column"),
        "samples": f"{about['n_samples']:,}",
        "duration": _number(about["duration_s"], " s"),
        "start": about["start_time"],
    }
    for name, value in facts.items():
        if value:
            print(f"  {name:9} {value}")
    print()
    channels = about["channels"]
    print_table(
        ("channel", "unit", "rms", "missing"),
        [(c["name"], c["unit"], _number(c["rms"]), c["n_missing"]) for c in channels[:_MOST_CHANNELS_SHOWN]],
    )
    if len(channels) > _MOST_CHANNELS_SHOWN:
        print(f"and {len(channels) - _MOST_CHANNELS_SHOWN:,} more channels, which --json lists")
    for note in about["notes"]:
        print(one_line(f"Note: {note}"))


def _print_files(found: list[dict[str, Any]]) -> None:
    def row(about: dict[str, Any]) -> tuple[object, ...]:
        if "error" in about:
            return about["file"], "unreadable", *[None] * 5
        units = ", ".join(dict.fromkeys(channel["unit"] for channel in about["channels"] if channel["unit"]))
        return (
            about["file"],
            about["format"],
            about["n_channels"],
            about["n_samples"],
            _rate(about),
            about["start_time"],
            units,
        )

    print_table(("file", "format", "channels", "samples", "rate", "start", "units"), map(row, found))
    files_by_note: dict[str, list[str]] = {}
    for about in found:
        for note in about.get("notes", ()):
            files_by_note.setdefault(note, []).append(about["file"])
    for note, files in files_by_note.items():
        print(one_line(f"Note on {files[0]}{f' and {len(files) - 1} more' * (len(files) > 1)}: {note}"))
