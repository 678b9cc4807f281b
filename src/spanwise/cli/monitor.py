"""`spanwise monitor`"""

import signal
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spanwise.cli import options
from spanwise.cli.terminal import complain, one_line, print_table

if TYPE_CHECKING:
    from spanwise.monitor import Standing

FleetFile = Annotated[Path, typer.Argument(metavar="FLEET.toml", help="The fleet file; see docs/monitoring.md.")]

FAILURE, ALARM, ATTENTION = 1, 3, 4


def monitor(
    fleet: FleetFile,
    once: Annotated[bool, typer.Option("--once", help="Handle what has come, and stop.")] = False,
    acknowledge: Annotated[
        list[int] | None, typer.Option(metavar="ALERT", help="Mark the alert of this number as seen, and stop.")
    ] = None,
    retry: Annotated[bool, typer.Option("--retry", help="Try set-aside files and undelivered notices again.")] = False,
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Processes to use. [default: 2 for a backlog]")
    ] = None,
    cluster: options.Cluster = None,
) -> None:
    """Follow a fleet's folders, judge each new file once, and raise alerts.

    With --once the exit code is 3 for an alarm that nobody has acknowledged, else 1 for a failure, else 4 for
    silence, a sensor fault or bad files, else 0.
    """
    from spanwise.monitor import Concern, Monitor

    watcher = Monitor(fleet, cluster, jobs, tell=lambda line: print(one_line(line), flush=True))
    if acknowledge:
        for alert in acknowledge:
            print(one_line(f"{watcher.acknowledge(alert)}: alert {alert} is acknowledged."))
        return
    if not once:
        # It may be stopped at any moment, so there is nothing to finish first.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        complain(f"Watching {len(watcher.fleet.structures)} structures. Press Ctrl+C to stop.")
        try:
            if retry:
                watcher.round(retry=True)
            watcher.watch(threading.Event(), complain)
        except KeyboardInterrupt:
            return

    rounds = [watcher.round(retry=retry)]
    if (wait_s := rounds[0].settled_in_s) is not None:
        complain(f"Waiting {wait_s:.0f} s for fresh files, which may still be being written.")
        time.sleep(wait_s + 0.05)
        rounds.append(watcher.round())
    standings = watcher.standings()
    print_standings(standings)
    n_judged, n_bad = sum(each.n_judged for each in rounds), sum(each.n_set_aside for each in rounds)
    print(f"Files: {n_judged} judged, {n_bad} set aside, {sum(each.n_waiting for each in standings)} still waiting.")
    for problem in rounds[-1].problems:
        complain(f"Error: {problem}")
    if any(each.concern == Concern.ALARM for each in standings):
        raise typer.Exit(ALARM)
    if rounds[-1].problems:
        raise typer.Exit(FAILURE)
    if n_bad or any(each.unacknowledged for each in standings):
        raise typer.Exit(ATTENTION)


def print_standings(standings: "list[Standing]") -> None:
    print_table(
        ["structure", "concern", "latest file", "verdict", "model", "unacknowledged"],
        (
            [
                each.structure.name,
                each.concern.words,
                each.structure.clock(each.summary.get("last_s")),
                each.verdict,
                each.summary.get("version"),
                ", ".join(f"{alert['kind']} {alert['id']}" for alert in each.unacknowledged),
            ]
            for each in standings
        ),
    )
