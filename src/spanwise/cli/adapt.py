"""`spanwise adapt`"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from spanwise.cli import options
from spanwise.cli.terminal import complain, print_model


def adapt(
    output: options.ModelOutput,
    model: Annotated[
        Path | None, typer.Argument(help="A model to start from: one from `fit`, or an adapted one to add shots to.")
    ] = None,
    reference: Annotated[str | None, typer.Option(metavar="DATA", help="Records while known to be healthy.")] = None,
    shots: Annotated[str | None, typer.Option(metavar="DATA", help="A manifest of labelled records or spans.")] = None,
    unlabelled: Annotated[str | None, typer.Option(metavar="DATA", help="Other records, state unknown.")] = None,
    method: options.MethodName = None,
    settings: options.SettingList = None,
    sample_rate_hz: options.SampleRate = None,
    select: options.Select = None,
    time_unit: options.TimeUnit = None,
    date_order: options.DateOrder = None,
) -> None:
    """Learn one structure from a healthy reference, a few labelled spans, or both.

    DATA is a manifest, a data file, a folder or a quoted glob.

    \b
    Example:
      spanwise adapt --reference healthy/ --shots shots.csv -o bridge.model
    """
    import spanwise

    read = partial(
        spanwise.read, sample_rate_hz=sample_rate_hz, select=select, time_unit=time_unit, date_order=date_order
    )
    named = (reference, shots, unlabelled)
    records = [read(data) if data else None for data in named]
    options.protect_inputs([output], named, records)
    start = spanwise.load(model) if model else options.new_model(method, settings, records)
    if model and (settings or method not in (None, start.method.name)):
        raise spanwise.InputError(f"{model}: its method and settings are fixed. Leave out --method and --set.")
    adapted = start.adapt(*records)
    adapted.save(output)
    for line in adapted.log:
        complain(line)
    print_model(output, adapted)
