"""`spanwise evaluate`"""

from pathlib import Path
from typing import Annotated

import typer

from spanwise.cli.terminal import complain, print_frame


def evaluate(
    study: Annotated[Path, typer.Argument(help="A TOML file that names the data, the methods and the protocol.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Where tables and report.html go.")],
    data: Annotated[str | None, typer.Option(metavar="PATH", help="Records to use in place of the study's.")] = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="Worker processes. [default: one a core]")] = None,
) -> None:
    """Compare methods on shared episodes, with a leak audit.

    Finished trials are kept in DIR, so the same command resumes a study that was stopped.

    \b
    Example:
      spanwise evaluate studies/peers.toml -o results/peers
    """
    from spanwise.evaluate import read_study, run
    from spanwise.report.page import is_simulated
    from spanwise.report.study import score_table, write_study

    planned = read_study(study)
    results = run(planned.with_data(data) if data else planned, output, n_jobs=jobs or -1)
    write_study(output, results)
    for protocol, summary in results.summary.groupby("protocol", sort=False):
        print(f"{protocol}{', on simulated data' * is_simulated(results.predictions)}")
        print_frame(score_table(summary))
    for warning in results.warnings:
        complain(warning)
    print(f"Open {output / 'report.html'}")
