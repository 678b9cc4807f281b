"""`spanwise fit`"""

from typing import Annotated

import typer

from spanwise.cli import options
from spanwise.cli.terminal import print_model


def fit(
    source: Annotated[str, typer.Argument(help="A manifest, file, folder or glob of other structures' records.")],
    output: options.ModelOutput,
    method: options.MethodName = None,
    settings: options.SettingList = None,
    sample_rate_hz: options.SampleRate = None,
    select: options.Select = None,
) -> None:
    """Learn from other structures, before adapting to this one.

    The vibration methods need no source, and take from it only the label of its reference rows.
    """
    import spanwise

    records = spanwise.read(source, sample_rate_hz=sample_rate_hz, select=select)
    options.protect_inputs([output], [source], [records])
    fitted = options.new_model(method, settings, [records]).fit(records)
    fitted.save(output)
    print_model(output, fitted)
