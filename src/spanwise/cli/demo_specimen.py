"""`spanwise demo specimen`"""

from pathlib import Path

from spanwise.cli.demo import DemoFolder, Seed

#: A quarter of the paper's sweep, so that a slow machine is done within a minute.
N_SAMPLES = 250_000


def specimen(output: DemoFolder = Path("demo"), seed: Seed = 0) -> None:
    """Four damage stages of a simulated sandstone specimen, learnt from five others and its own reference."""
    import spanwise
    from spanwise.features.load_curves import LoadCurve
    from spanwise.features.specimen_analysis import analyse_specimen
    from spanwise.methods.ultrasonic import StagedModel
    from spanwise.report.specimen import write_analysis
    from spanwise.simulate import specimens

    records = specimens.shear_tests(seed, n_samples=N_SAMPLES)
    name, log = specimens.load_curves(seed).popitem()
    own = records.where(structure=name)
    loaded = own[~own.is_reference]
    model = spanwise.method("ultrasonic").fit(records[records.to_frame()["structure"] != name])
    assert isinstance(model, StagedModel)
    model = model.adapt(reference=own[own.is_reference])
    diagnosis = model.predict(loaded)
    rows = model.follow(diagnosis)

    model.save(output / "specimen.model")
    spanwise.io.write_table(rows, output / "diagnosis.csv")
    spanwise.report.write_report(output / "report.html", model, loaded, diagnosis)
    time_s, strain, stress_mpa = log[["time_s", "strain", "stress_mpa"]].to_numpy().T
    curve = LoadCurve(time_s, strain, stress_mpa, "strain", "stress_mpa")
    write_analysis(output, analyse_specimen(own, curve, specimens.LOG_OFFSET_S))

    cracking, warned = rows["recording"][rows["label"] == "III"], rows["recording"][rows["warning"]]
    n_right = (rows["prediction"] == rows["label"]).sum()
    print(
        f"Simulated specimen {name}, with no labels of its own: {n_right} of {len(rows)} sweeps got their true stage."
    )
    print(f"Cracking began at {cracking.iloc[0]}, and the warning came at {next(iter(warned), 'no sweep')}.")
    print(f"Open {output / 'report.html'} and {output / 'analysis.html'}")
