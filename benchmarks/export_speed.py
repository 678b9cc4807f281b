"""Exported networks on one core, beside the same models in PyTorch.

python benchmarks/speed.py export [--large]

The networks have their full size and next to no training, which changes no timing. The data is simulated. The int8
graphs are timed whether or not they keep the answers. Memory is that of `spanwise diagnose` on one file.
"""

import tempfile
from pathlib import Path

import numpy as np
from bridge_windows import RATE_HZ, bridge, rows
from timing import Timing, best_s, command

import spanwise
from spanwise.methods.exported.quantising import quantised
from spanwise.methods.graph import Graph
from spanwise.simulate.specimens import shear_tests


def compared(what, model, records, diagnose, large):
    """`diagnose` runs the command with a model file."""
    with tempfile.TemporaryDirectory() as folder:
        paths = {name: Path(folder, name) for name in ("torch.model", "float32.onnx", "int8.onnx")}
        model.save(paths["torch.model"])
        exported = spanwise.export(model, paths["float32.onnx"]).model
        content = quantised(exported.graph.content.tobytes(), exported.source(model).examples)
        graph = Graph(content=np.frombuffer(content, np.uint8), precision="int8")
        small = type(exported)(exported.method, model.settings, exported.state_with(model, graph))
        small.save(paths["int8.onnx"])

        def each_s(model):
            return best_s(lambda: model.predict(records).to_frame(), 4) / len(records)

        torch_s = each_s(model)
        for precision, ours in (("float32", exported), ("int8", small)):
            path = paths[f"{precision}.onnx"]
            cold_s, peak_mb = diagnose(path)
            note = f"file of {path.stat().st_size / 1e6:.0f} MB; {cold_s:.1f} s from a cold start"
            yield Timing(f"{what}, ONNX {precision}", each_s(ours), peak_mb, "PyTorch", torch_s, note)
        if large:
            yield Timing(f"{what}, PyTorch from a cold start", *diagnose(paths["torch.model"]))


def timings(large=False):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "record.npy")

        def diagnosing(x, rate_hz):
            np.save(file, x)
            return lambda model: command("diagnose", model, file, "--sample-rate-hz", rate_hz)

        reference, shots, x = bridge(n_per_recording=4)
        model = spanwise.method("simsiam-scconv", objective="none", tune_epochs=0).adapt(reference, shots)
        diagnose = diagnosing(np.concatenate(x[:32], axis=-1), RATE_HZ)
        yield from compared("`simsiam-scconv`, a window of 5 × 2,048", model, rows(x[:64]), diagnose, large)

        def model_of(sweeps):
            method = spanwise.method("cwt-vit", n_epochs=1, n_per_epoch=4, n_views=1)
            return method.fit(sweeps).adapt(sweeps[sweeps.is_reference])

        sweeps = shear_tests(0, n_specimens=1)
        sweeps = sweeps[[0, *range(4, len(sweeps), 8)]]
        sweep = (recording := sweeps.sources[1].open()).read(0, recording.n_samples)
        record = spanwise.Records.from_array(sweep[None], recording.sample_rate_hz)
        what = f"`cwt-vit`, a sweep of {recording.n_samples:,} samples"
        yield from compared(what, model_of(sweeps), record, diagnosing(sweep, recording.sample_rate_hz), large)
