"""`spanwise dashboard`"""

from pathlib import Path
from typing import Annotated

import typer

from spanwise.cli.monitor import FleetFile


def dashboard(
    fleet: FleetFile,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="Save one offline .html page, or all verdicts as .csv or .parquet."
        ),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8724,
) -> None:
    """Show a fleet in the browser, on this machine alone. `spanwise monitor` keeps it up to date."""
    from spanwise.dashboard import write_fleet
    from spanwise.monitor import Monitor

    monitor = Monitor(fleet, n_jobs=1)
    if output:
        write_fleet(monitor.fleet, output)
        print(f"Wrote {output}")
        return

    from spanwise.dashboard.server import HOST, listen

    server = listen(monitor, port)
    print(f"Open http://{HOST}:{server.effective_port}/ (Ctrl+C stops the dashboard)", flush=True)
    server.run()
