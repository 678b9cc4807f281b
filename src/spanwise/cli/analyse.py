"""`spanwise analyse`"""

from pathlib import Path
from typing import Annotated

import typer

from spanwise.cli import options
from spanwise.cli.terminal import complain, one_line


def analyse(
    data: Annotated[str, typer.Argument(help="A manifest, file, folder or glob of sweeps or bursts.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Where the page and tables go.")],
    load: Annotated[
        Path | None, typer.Option(metavar="PATH", help="The load frame's log, or a folder of them named by specimen.")
    ] = None,
    offset_s: Annotated[
        float | None, typer.Option(help="Seconds from the log's first row to the first sweep. Needed with --load.")
    ] = None,
    structure: Annotated[str | None, typer.Option(metavar="NAME", help="The specimen. [default: each one]")] = None,
    load_column: Annotated[str | None, typer.Option(metavar="NAME", help="The log's stress or force.")] = None,
    deformation_column: Annotated[str | None, typer.Option(metavar="NAME", help="Its strain or displacement.")] = None,
    channel: Annotated[str | None, typer.Option(metavar="NAME", help="The receiver. [default: the first]")] = None,
    sample_rate_hz: options.SampleRate = None,
    select: options.Select = None,
) -> None:
    """Draw a specimen's waveforms, scalograms and band energy, and suggest its stages from the load curve.

    DIR gets analysis.html and sweeps.csv, and with --load a manifest, stages.csv, for you to check and edit.
    Several specimens get a folder each.

    \b
    Example:
      spanwise analyse S1/records.csv --load S1/frame.csv --offset-s 20 -o results/S1
    """
    import re

    import numpy as np

    import spanwise
    from spanwise.evaluate.protocols import structures_of
    from spanwise.features.load_curves import read_load_curve
    from spanwise.features.specimen_analysis import analyse_specimen
    from spanwise.features.wave_baseline import WaveSettings
    from spanwise.report import specimen

    if (load is None) != (offset_s is None):
        raise spanwise.InputError(
            "--load and --offset-s go together: the log has its own clock. Give the seconds from its first row "
            "to the first sweep."
        )
    records = spanwise.read(data, sample_rate_hz=sample_rate_hz, select=select)
    names = structures_of(records)
    chosen = list(dict.fromkeys(names.tolist()))
    if structure is not None and structure not in chosen:
        raise spanwise.InputError(f"--structure: there is no {structure!r}. Choose from {', '.join(chosen[:20])}.")
    chosen = chosen if structure is None else [structure]
    if load and len(chosen) > 1 and not load.is_dir():
        raise spanwise.InputError(f"{load}: it is one log, for {len(chosen)} specimens. Choose one with --structure.")
    folders = [output / re.sub(r"[^\w-]", "_", name) if len(chosen) > 1 else output for name in chosen]
    logs = [_log_of(name, load) if load and load.is_dir() else load for name in chosen]
    outputs = [folder / file for folder in folders for file in (specimen.PAGE, specimen.TABLE, specimen.SPARE_MANIFEST)]
    options.protect_inputs(outputs, [data, *logs], [records])

    settings = WaveSettings(channels=(channel,) if channel else None)
    for name, folder, log in zip(chosen, folders, logs, strict=True):
        curve = read_load_curve(log, load_column, deformation_column) if log else None
        analysis = analyse_specimen(records[np.flatnonzero(names == name)], curve, offset_s, settings)
        written = specimen.write_analysis(folder, analysis)
        for line in [*analysis.log, *(analysis.suggestion.doubts if analysis.suggestion else ())]:
            complain(f"{name}: {line}")
        bands = ", ".join(analysis.band_name(band) for band in analysis.sensitive)
        print(one_line(f"{name}: the most sensitive bands are {bands}. {specimen.peaks_in_words(analysis)}".strip()))
        print(one_line(f"Wrote {', '.join(map(str, written))}"))


def _log_of(name: str, folder: Path) -> Path:
    from spanwise.records import InputError

    found = [path for path in folder.iterdir() if path.stem == name]
    if len(found) != 1:
        raise InputError(f"{folder}: it has {len(found)} logs named {name}. Keep one, such as {name}.csv.")
    return found[0]
