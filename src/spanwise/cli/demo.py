"""`spanwise demo`"""

from pathlib import Path
from typing import Annotated

import typer

demo = typer.Typer(
    help="Simulate a structure, adapt, diagnose and write a report. Needs no data.", no_args_is_help=True
)

DemoFolder = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Where report.html goes.")]
Seed = Annotated[int, typer.Option(min=0, help="Another seed gives other data.")]

N_SHOTS = 5


@demo.command()
def bridge(output: DemoFolder = Path("demo"), seed: Seed = 0) -> None:
    """Eight states of a simulated three-span bridge, told apart from five labelled windows each."""
    import spanwise
    from spanwise.evaluate import Study, episodes
    from spanwise.report.verdict import summarise

    records = spanwise.simulate.bridge("z24", seed)
    study = Study(protocol="chronological", n_shots=[N_SHOTS], n_episodes=1, seed=seed)
    episode = next(episodes(study, records))
    model = episode.adapt(spanwise.method("vibration"), unlabelled=True)
    later = records.where(recording=episode.test.column("recording"))
    diagnosis = model.predict(later)

    rows = diagnosis.to_frame()
    model.save(output / "bridge.model")
    spanwise.io.write_table(rows, output / "diagnosis.csv")
    spanwise.report.write_report(output / "report.html", model, later, diagnosis)
    print(f"Simulated bridge, {N_SHOTS} labelled windows a state. {summarise(rows, model).headline}")
    print(f"{(rows['prediction'] == rows['label']).sum()} of the {len(rows)} later recordings got their true state.")
    print(f"Open {output / 'report.html'}")
