"""`spanwise fit`"""

import os
import sys
from contextlib import nullcontext
from typing import Annotated

import typer

from spanwise.cli import options
from spanwise.cli.progress_lines import lines
from spanwise.cli.terminal import complain, print_model


def fit(
    source: Annotated[str, typer.Argument(help="A manifest, file, folder or glob of other structures' records.")],
    output: options.ModelOutput,
    method: options.MethodName = None,
    settings: options.SettingList = None,
    sample_rate_hz: options.SampleRate = None,
    select: options.Select = None,
) -> None:
    """Learn from other structures, before adapting to this one.

    A network keeps a checkpoint beside MODEL while it trains: after a kill, the same command resumes. The default
    for vibration needs no source, and takes from it only the label of its reference rows.

    \b
    Examples:
      spanwise fit fleet/records.csv --method simsiam-scconv -o fleet.model
      torchrun --standalone --nproc-per-node 2 -m spanwise fit fleet/records.csv --method simsiam-scconv -o fleet.model
    """
    import spanwise
    from spanwise.methods.neural.model import NetworkModel, checkpoint_path
    from spanwise.records import progress

    # Of torchrun's workers, all learn the same model, and the first speaks and writes.
    is_first = "TORCHELASTIC_RUN_ID" not in os.environ or os.environ["RANK"] == "0"
    with progress.listening(None) if not is_first else nullcontext() if sys.stderr.isatty() else lines():
        records = spanwise.read(source, sample_rate_hz=sample_rate_hz, select=select)
        options.protect_inputs([output], [source], [records])
        if output.is_dir():
            raise spanwise.InputError(f"{output}: this is a folder. Name a file to write.")
        model = options.new_model(method, settings, [records])
        fitted = model.fit(records, output.parent) if isinstance(model, NetworkModel) else model.fit(records)
    if not is_first:
        return
    fitted.save(output)
    if isinstance(fitted, NetworkModel) and fitted.pretrained:
        checkpoint_path(output.parent, fitted.pretrained.digest).unlink(missing_ok=True)
    for line in fitted.log:
        complain(line)
    print_model(output, fitted)
