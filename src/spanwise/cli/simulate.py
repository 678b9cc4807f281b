"""`spanwise simulate`."""

from pathlib import Path
from typing import Annotated

import typer


def simulate(
    preset: Annotated[
        str,
        typer.Argument(metavar="PRESET", help="z24, lab-b1 to lab-b4, population, or a TOML file of your bridge."),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write.")],
    seed: Annotated[int, typer.Option(help="The same seed gives the same files.")] = 0,
    recordings: Annotated[int, typer.Option(help="Recordings in a survey.")] = 9,
    samples: Annotated[int, typer.Option(help="Samples in a recording.")] = 65_536,
    states: Annotated[str | None, typer.Option(metavar="A,B", help="The states to survey.  [default: all]")] = None,
    bridges: Annotated[int | None, typer.Option(help="Bridges in a population.  [default: 8]")] = None,
    channels: Annotated[
        int | None,
        typer.Option(help="Channels on a bridge.  [default: the preset's; 3 to 22 in a population]"),
    ] = None,
) -> None:
    """Write simulated surveys of a bridge: a healthy reference, and one survey of each state.

    DIR gets records.csv and one .npy file a recording (channels by samples, in m/s^2). An earlier simulation
    there is replaced; no other file is touched.

    Example: spanwise simulate z24 --seed 1 -o z24
    """
    from spanwise.cli.terminal import one_line, print_table
    from spanwise.simulate import bridge, write

    records = bridge(
        preset,
        seed,
        n_recordings=recordings,
        n_samples=samples,
        states=None if states is None else [state.strip() for state in states.split(",")],
        n_bridges=bridges,
        n_channels=channels,
    )
    manifest = write(records, output)
    rows = []
    for structure, table in records.to_frame().groupby("structure", sort=False):
        names = " ".join(channel.name for channel in records.sources[table.index[0]].open().channels)
        rows.append((structure, table["survey"].nunique(), len(table), names))
    print_table(("structure", "surveys", "recordings", "channels"), rows)
    print(one_line(f"Wrote {len(records)} simulated recordings: {manifest}"))
