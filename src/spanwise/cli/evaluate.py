"""`spanwise evaluate`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spanwise.cli.options import Cluster
from spanwise.cli.terminal import complain, print_frame

if TYPE_CHECKING:
    from spanwise.evaluate import Results


def evaluate(
    studies: Annotated[
        list[Path], typer.Argument(help="TOML files that each name the data, the methods and the protocol.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Where tables and report.html go.")],
    data: Annotated[str | None, typer.Option(metavar="PATH", help="Records to use in place of the study's.")] = None,
    source: Annotated[
        str | None, typer.Option(metavar="PATH", help="Other structures' records, in place of the study's source.")
    ] = None,
    scale: Annotated[
        str | None, typer.Option(metavar="NAME", help="One of the study's scales, such as paper or reduced.")
    ] = None,
    cache: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where fits and trials are kept, for other studies too. [default: DIR]"),
    ] = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="Worker processes. [default: one a core]")] = None,
    cluster: Cluster = None,
) -> None:
    """Compare methods on shared episodes, with a leak audit.

    Finished trials are kept, so the same command resumes a study that was stopped. Several studies each get a folder
    in DIR, and share their work.

    \b
    Examples:
      spanwise evaluate studies/peers.toml -o results/peers
      spanwise evaluate studies/bridge-paper/*.toml --data mine.csv --source fleet.csv -o results/mine
    """
    from spanwise.evaluate import read_study, run
    from spanwise.records import InputError
    from spanwise.report.study import write_study

    planned = {}
    for path in studies:
        folder = output / path.stem if len(studies) > 1 else output
        if folder in planned:
            raise InputError(f"{path}: two studies are called {path.stem}, and would share a folder. Rename one.")
        planned[folder] = read_study(path, scale).with_data(data, source)
        # A mistake in the last study must not wait for the first to end.
        planned[folder].variants()
    for folder, study in planned.items():
        results = run(study, folder, n_jobs=jobs or -1, cache=cache or output, cluster=cluster)
        write_study(folder, results)
        _print(results)
        print(f"Open {folder / 'report.html'}", flush=True)


def _print(results: "Results") -> None:
    from spanwise.report.page import is_simulated
    from spanwise.report.study import measured_tables, score_table

    for protocol, summary in results.summary.groupby("protocol", sort=False):
        scale = f", at the {results.study.scale} scale" if results.study.scale else ""
        print(f"{protocol}{', on simulated data' * is_simulated(results.predictions)}{scale}")
        print_frame(score_table(summary))
        for _, _, table in measured_tables(results, protocol=protocol):
            print_frame(table)
    for warning in results.warnings:
        complain(warning)
