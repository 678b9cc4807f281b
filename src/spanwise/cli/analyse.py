"""`spanwise analyse`"""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from spanwise.cli import options
from spanwise.cli.terminal import complain, one_line

if TYPE_CHECKING:
    from spanwise import Records

ULTRASONIC_FROM_HZ = 50_000


def analyse(
    data: Annotated[str, typer.Argument(help="A manifest, file, folder or glob.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Where the page and tables go.")],
    load: Annotated[
        Path | None, typer.Option(metavar="PATH", help="The load frame's log, or a folder of them named by specimen.")
    ] = None,
    offset_s: Annotated[
        float | None, typer.Option(help="Seconds from the log's first row to the first sweep. Needed with --load.")
    ] = None,
    structure: Annotated[
        str | None, typer.Option(metavar="NAME", help="The bridge or specimen. [default: each one]")
    ] = None,
    load_column: Annotated[str | None, typer.Option(metavar="NAME", help="The log's stress or force.")] = None,
    deformation_column: Annotated[str | None, typer.Option(metavar="NAME", help="Its strain or displacement.")] = None,
    channel: Annotated[
        str | None, typer.Option(metavar="NAME", help="One channel. [default: all of a bridge, a specimen's first]")
    ] = None,
    method: Annotated[
        str | None,
        typer.Option(metavar="vibration|ultrasonic", help="[default: ultrasonic from 50 kHz or with --load]"),
    ] = None,
    settings: options.SettingList = None,
    sample_rate_hz: options.SampleRate = None,
    select: options.Select = None,
    time_unit: options.TimeUnit = None,
    date_order: options.DateOrder = None,
) -> None:
    """Show a bridge's spectra and modes through time and weather, or a specimen's waves against load.

    DIR gets analysis.html and tables. For vibration they are modes.csv, identified.csv and tracked.csv. For
    ultrasound they are sweeps.csv, and with --load a manifest of suggested stages, stages.csv, for you to check and
    edit. Several structures get a folder each.

    \b
    Examples:
      spanwise analyse bridge/ --set band_hz=1,20 -o results/bridge
      spanwise analyse S1/records.csv --load S1/frame.csv --offset-s 20 -o results/S1
    """
    import re

    import numpy as np

    import spanwise
    from spanwise.evaluate.protocols import structures_of
    from spanwise.features.load_curves import read_load_curve
    from spanwise.features.specimen_analysis import analyse_specimen
    from spanwise.methods.detection.analysis import analyse_modes
    from spanwise.report import modes, specimen

    if method not in (None, "vibration", "ultrasonic") or (method == "vibration" and load):
        raise spanwise.InputError(f"--method {method}: choose vibration or, with --load, ultrasonic.")
    if (load is None) != (offset_s is None):
        raise spanwise.InputError(
            "--load and --offset-s go together: the log has its own clock. Give the seconds from its first row "
            "to the first sweep."
        )
    records = spanwise.read(
        data, sample_rate_hz=sample_rate_hz, select=select, time_unit=time_unit, date_order=date_order
    )
    method = method or ("ultrasonic" if load or _rate_hz(records) >= ULTRASONIC_FROM_HZ else "vibration")
    start: Any = options.new_model(method, settings, [])
    if channel:
        start = spanwise.method(method, **start.settings.model_dump() | {"channels": (channel,)})
    names = structures_of(records)
    chosen = list(dict.fromkeys(names.tolist()))
    if structure is not None and structure not in chosen:
        raise spanwise.InputError(f"--structure: there is no {structure!r}. Choose from {', '.join(chosen[:20])}.")
    chosen = chosen if structure is None else [structure]
    if load and len(chosen) > 1 and not load.is_dir():
        raise spanwise.InputError(f"{load}: it is one log, for {len(chosen)} specimens. Choose one with --structure.")
    folders = [output / re.sub(r"[^\w-]", "_", name) if len(chosen) > 1 else output for name in chosen]
    logs = [_log_of(name, load) if load and load.is_dir() else load for name in chosen]
    files = modes.FILES if method == "vibration" else (specimen.PAGE, specimen.TABLE, specimen.SPARE_MANIFEST)
    options.protect_inputs([folder / file for folder in folders for file in files], [data, *logs], [records])

    for name, folder, log in zip(chosen, folders, logs, strict=True):
        own = records[np.flatnonzero(names == name)]
        if method == "vibration":
            found = analyse_modes(own, start)
            written = modes.write_modes(folder, found)
            for line in found.log:
                complain(f"{name}: {line}")
            print(one_line(f"{name}: {modes.modes_in_words(found)}"))
            print(one_line(f"Wrote {', '.join(map(str, written))}"))
            continue
        curve = read_load_curve(log, load_column, deformation_column) if log else None
        analysis = analyse_specimen(own, curve, offset_s, start.settings)
        written = specimen.write_analysis(folder, analysis)
        for line in [*analysis.log, *(analysis.suggestion.doubts if analysis.suggestion else ())]:
            complain(f"{name}: {line}")
        bands = ", ".join(analysis.band_name(band) for band in analysis.sensitive)
        print(one_line(f"{name}: the most sensitive bands are {bands}. {specimen.peaks_in_words(analysis)}".strip()))
        print(one_line(f"Wrote {', '.join(map(str, written))}"))


def _rate_hz(records: "Records") -> float:
    """The rate of the first record that opens."""
    from spanwise.records import InputError

    for source in records.sources:
        with suppress(InputError):
            return source.open().sample_rate_hz or 0
    return 0


def _log_of(name: str, folder: Path) -> Path:
    from spanwise.records import InputError

    found = [path for path in folder.iterdir() if path.stem == name]
    if len(found) != 1:
        raise InputError(f"{folder}: it has {len(found)} logs named {name}. Keep one, such as {name}.csv.")
    return found[0]
