"""`spanwise simulate`."""

from pathlib import Path
from typing import Annotated

import typer


def simulate(
    preset: Annotated[
        str,
        typer.Argument(metavar="PRESET", help="z24, lab-b1 to lab-b4, population, specimens, or a bridge's TOML file."),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write.")],
    seed: Annotated[int, typer.Option(help="The same seed gives the same files.")] = 0,
    recordings: Annotated[
        int | None, typer.Option(help="Recordings in a survey, or sweeps of a specimen.  [default: 9; 28]")
    ] = None,
    samples: Annotated[
        int | None, typer.Option(help="Samples in a recording, or in a sweep.  [default: 65536; 1000000]")
    ] = None,
    states: Annotated[str | None, typer.Option(metavar="A,B", help="The states to survey.  [default: all]")] = None,
    bridges: Annotated[int | None, typer.Option(help="Bridges in a population.  [default: 8]")] = None,
    channels: Annotated[
        int | None,
        typer.Option(help="Channels on a bridge.  [default: the preset's; 3 to 22 in a population]"),
    ] = None,
    specimens: Annotated[int | None, typer.Option(help="Specimens to shear.  [default: 6]")] = None,
) -> None:
    """Write simulated surveys of a bridge: a healthy reference, and one survey of each state.

    DIR gets records.csv and one .npy file a recording (channels by samples, in m/s^2). An earlier simulation
    there is replaced; no other file is touched.

    `specimens` writes ultrasonic sweeps of shear tests instead (750 MB), with each load curve in DIR/loads.

    Example: spanwise simulate z24 --seed 1 -o z24
    """
    from spanwise.cli.terminal import one_line, print_table
    from spanwise.records import InputError
    from spanwise.simulate import bridge, write
    from spanwise.simulate.specimens import LOG_OFFSET_S, write_shear_tests

    if any(each is not None for each in ((states, bridges, channels) if preset == "specimens" else (specimens,))):
        raise InputError(f"{preset}: --specimens is for specimens, and --states, --bridges and --channels for bridges.")
    if preset == "specimens":
        sizes = {"n_specimens": specimens, "n_sweeps": recordings, "n_samples": samples}
        manifest = write_shear_tests(output, seed, **{name: size for name, size in sizes.items() if size is not None})
        print(one_line(f"Wrote simulated sweeps: {manifest}"))
        print(
            one_line(
                f"Their load curves, for `spanwise analyse`: --load {output / 'loads'} --offset-s {LOG_OFFSET_S:g}"
            )
        )
        return

    records = bridge(
        preset,
        seed,
        n_recordings=9 if recordings is None else recordings,
        n_samples=65_536 if samples is None else samples,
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
