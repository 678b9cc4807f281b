"""`spanwise export`"""

from pathlib import Path
from typing import Annotated

import typer

from spanwise.cli import options
from spanwise.cli.terminal import print_model


def export(
    model: Annotated[Path, typer.Argument(help="A model with a network, such as simsiam-scconv or cwt-vit.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE.onnx", help="The file to write.")],
    int8: Annotated[
        str | None, typer.Option("--int8", metavar="DATA", help="Use 8 bits if that keeps the answers on DATA.")
    ] = None,
    sample_rate_hz: options.SampleRate = None,
) -> None:
    """Write a model as one ONNX file, which `diagnose` and `monitor` run without PyTorch.

    \b
    Example:
      spanwise export bridge.model -o bridge.onnx --int8 last-week/
    """
    import spanwise

    trained = spanwise.load(model)
    records = None if int8 is None else spanwise.read(int8, sample_rate_hz=sample_rate_hz)
    options.protect_inputs([output], [model, int8], [records])
    done = spanwise.export(trained, output, records)
    print_model(output, done.model)
    print(*done.checks, sep="\n")
