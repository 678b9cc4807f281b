"""`spanwise follow`"""

from pathlib import Path
from typing import Annotated

import typer

from spanwise.cli import options
from spanwise.cli.terminal import complain, one_line, print_frame


def follow(
    model: Annotated[Path, typer.Argument(help="An ultrasonic model from `spanwise adapt`.")],
    data: Annotated[list[str], typer.Argument(help="The specimen's records so far.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write every column to a .csv or .parquet.")
    ] = None,
    warn_at: Annotated[
        str | None, typer.Option(metavar="STAGE", help="Where cracking begins. [default: III, or else the second]")
    ] = None,
    sample_rate_hz: options.SampleRate = None,
    select: options.Select = None,
) -> None:
    """Stage a specimen from its history, and warn when it begins to crack.

    Unlike `diagnose`, each answer also rests on the records before it. None rests on a later one.
    """
    import spanwise
    from spanwise.methods.ultrasonic import StagedModel
    from spanwise.records import Status

    adapted = spanwise.load(model)
    if not isinstance(adapted, StagedModel):
        raise spanwise.InputError(f"{model}: {adapted.method.name} has no ordered stages. Use an ultrasonic method.")
    records = spanwise.read(data, sample_rate_hz=sample_rate_hz, select=select)
    options.protect_inputs([output], [model, *data], [records])
    rows = adapted.follow(adapted.predict(records), warn_at)
    if output:
        spanwise.io.write_table(rows, output)
    else:
        print_frame(
            rows[["recording", "prediction", "filtered", "filtered_confidence", "p_cracking", "status"]].round(2)
        )
    for note in dict.fromkeys(rows.loc[rows["status"] == Status.UNREADABLE, "note"]):
        complain(f"Not diagnosed: {note}")
    warned = ", ".join(map(str, rows.loc[rows["warning"], "recording"]))
    print(one_line(f"Warning: cracking has begun by {warned}." if warned else "No sign of cracking so far."))
