"""`spanwise demo fleet`"""

import shlex
from pathlib import Path

from spanwise.cli.demo import DemoFolder, Seed
from spanwise.cli.terminal import complain, print_table


def fleet(output: DemoFolder = Path("demo"), seed: Seed = 0) -> None:
    """Four weeks of five simulated bridges: damage, a dead sensor, frost, a silent logger, and one at peace."""
    from spanwise.dashboard import write_fleet
    from spanwise.dashboard.demo import STORIES, write_demo
    from spanwise.monitor import Monitor

    monitor = Monitor(path := write_demo(output / "fleet", seed))
    for problem in monitor.round().problems:
        complain(problem)
    write_fleet(monitor.fleet, output / "report.html")
    print_table(
        ["simulated bridge", "what happened", "what the monitor says"],
        ([each.structure.name, STORIES.get(each.structure.name), each.concern.words] for each in monitor.standings()),
    )
    print(f"Open {output / 'report.html'}. To acknowledge and label, run: spanwise dashboard {shlex.quote(str(path))}")
