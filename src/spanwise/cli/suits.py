"""`spanwise suits`"""

import json
from pathlib import Path
from typing import Annotated

import typer

from spanwise.cli import options
from spanwise.cli.terminal import complain, one_line, print_frame


def suits(
    source: Annotated[str, typer.Argument(help="Other structures' records: a manifest, file, folder or glob.")],
    target: Annotated[str, typer.Argument(help="Your bridge's records, with or without labels.")],
    model: Annotated[
        Path | None, typer.Option("--model", metavar="MODEL", help="A network that was fitted on the source.")
    ] = None,
    report: Annotated[Path | None, typer.Option(metavar="HTML", help="Write a page with the embedding.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    sample_rate_hz: options.SampleRate = None,
    select: options.Select = None,
) -> None:
    """Does this source suit my bridge? Compare their features and their weather, before or after `fit`."""
    import spanwise
    from spanwise.methods.neural import suitability
    from spanwise.report.suitability import write_suitability

    records = [spanwise.read(data, sample_rate_hz=sample_rate_hz, select=select) for data in (source, target)]
    options.protect_inputs([report], [source, target, model], records)
    found = suitability.suits(records[0], records[1], spanwise.load(model) if model else None)
    for line in found.log:
        complain(line)
    if report:
        write_suitability(report, found)
    if as_json:
        tables = {
            name: json.loads(getattr(found, name).to_json(orient="records")) for name in ("distances", "conditions")
        }
        print(
            json.dumps({"suits": found.suits, "verdict": found.verdict, "reasons": found.reasons, **tables}, indent=2)
        )
        return
    print(found.verdict, *(f"- {one_line(reason)}" for reason in found.reasons), "", sep="\n")
    print_frame(found.distances)
