"""An exported model answers as the model does, with PyTorch nowhere to be found."""

import json
import pickle
import subprocess
import sys

import fleets
import frames
import numpy as np
import pandas as pd
import pytest
from ultrasonic import bursts

import spanwise
from spanwise import InputError, Records
from spanwise.methods.exported import exporting
from spanwise.methods.exported.quantising import quantised
from spanwise.methods.graph import Graph, onnx_runtime
from spanwise.methods.neural import TINY
from spanwise.monitor import Monitor

onnx = pytest.importorskip("onnx")
pytest.importorskip("timm")

WITHOUT_PYTORCH = """
import json, sys
sys.modules.update(dict.fromkeys(["torch", "torchvision", "timm", "onnx", "onnxscript"]))
from spanwise.cli import app
for arguments in json.loads(sys.argv[1]):
    assert not app(arguments.split(), standalone_mode=False)
"""
REFERENCE, SWEEPS = bursts.split(bursts.specimen(1, n_each=1, crosstalk=0))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("export")


@pytest.fixture(scope="module")
def bridge(folder):
    model = spanwise.method("simsiam-scconv", **TINY, precision="float32").fit(frames.records(seed=7, n_records=6))
    model = model.adapt(frames.reference(20), frames.records())
    spanwise.export(model, folder / "bridge.onnx")
    return model


@pytest.fixture(scope="module")
def specimen(folder, shallow_networks):
    settings = {"n_epochs": 1, "n_per_epoch": 12, "batch_size": 3, "learning_rate": 1e-3, "token_share": 0.1}
    model = spanwise.method("cwt-vit", n_views=1, **settings).fit(REFERENCE + SWEEPS).adapt(REFERENCE)
    spanwise.export(model, folder / "specimen.onnx")
    return model


@pytest.fixture
def converted_already(bridge, folder, monkeypatch):
    """Converting takes seconds, and gives the same graph each time."""
    graph = spanwise.load(folder / "bridge.onnx").graph
    monkeypatch.setattr(
        "spanwise.nn.exporting.to_onnx", lambda _, examples, __: (graph.content.tobytes(), graph(*examples.values())[0])
    )


def assert_same(found, wanted):
    columns = ["prediction", "status", "novelty", *wanted.filter(regex="^p_")]
    pd.testing.assert_frame_equal(found[columns], wanted[columns], rtol=1e-3, atol=1e-3)


def test_the_commands_give_pytorchs_answers_without_it(bridge, specimen, folder):
    today = frames.write(folder, "today", n_records=1, seed=1)
    dead = np.load(folder / "today-cracked-0.npy")
    dead[2] = 0
    np.save(folder / "today-cracked-0.npy", dead)
    np.save(folder / "sweep.npy", bursts.samples(SWEEPS)[1])
    hour = fleets.record(folder / "mill", 0)
    np.save(hour, np.load(folder / "today-healthy-0.npy"))
    fleet = fleets.write_fleet(folder, model="bridge.onnx", method=None, reference_until=None)
    commands = [
        "diagnose bridge.onnx today.csv -o bridge.csv --report bridge.html",
        "diagnose specimen.onnx sweep.npy --sample-rate-hz 5e6 -o specimen.csv --report specimen.html",
        "monitor fleet.toml --once",
    ]
    subprocess.run([sys.executable, "-c", WITHOUT_PYTORCH, json.dumps(commands)], cwd=folder, check=True)

    wanted = bridge.predict(today).to_frame()
    assert wanted["status"][1] == "sensor fault"
    assert_same(pd.read_csv(folder / "bridge.csv"), wanted)
    assert_same(pd.read_csv(folder / "specimen.csv"), specimen.predict(SWEEPS[1]).to_frame())
    assert Monitor(fleet).history("mill")["p_healthy"].tolist() == pytest.approx(wanted["p_healthy"][:1], abs=1e-3)
    assert "Where the network looks" in (folder / "specimen.html").read_text(encoding="utf-8")


def test_the_file_is_plain_onnx_and_names_no_path(bridge, folder):
    onnx.checker.check_model(folder / "bridge.onnx")
    (given,) = onnx_runtime().InferenceSession(folder / "bridge.onnx").get_inputs()
    assert (given.name, given.shape[:2]) == ("window", [1, bridge.settings.n_inputs])
    assert b".py" not in spanwise.load(folder / "bridge.onnx").graph.content.tobytes()[:20_000]


def test_an_exported_bridge_takes_new_shots_and_travels(bridge, folder):
    taught = spanwise.load(folder / "bridge.onnx").adapt(shots=frames.records(["bent"]))
    taught.save(folder / "taught.onnx")
    rows = frames.records(["bent"], 3, seed=4)
    table = taught.predict(rows).to_frame()
    assert set(table["prediction"]) == {"bent"}
    assert_same(pickle.loads(pickle.dumps(taught)).predict(rows).to_frame(), table)
    assert_same(spanwise.load(folder / "taught.onnx").predict(rows).to_frame(), table)


def test_an_exported_image_network_looks_where_it_did_and_takes_a_reference_but_no_shots(specimen, folder):
    exported = spanwise.load(folder / "specimen.onnx").adapt(REFERENCE)
    assert np.allclose(exported.attention(SWEEPS)[1], specimen.attention(SWEEPS)[1], atol=1e-4)
    for teach in (lambda: exported.adapt(shots=SWEEPS), lambda: exported.fit(SWEEPS)):
        with pytest.raises(InputError, match="cannot be trained"):
            teach()


@pytest.mark.parametrize(("tolerance", "precision"), [(1, "int8"), (1e-6, "float32")])
def test_int8_is_written_only_if_it_keeps_the_answers(
    bridge, converted_already, tmp_path, monkeypatch, tolerance, precision
):
    monkeypatch.setattr(exporting, "INT8_TOLERANCE", tolerance)
    monkeypatch.setattr(exporting, "MOST_CHANGED", 0.2)
    done = spanwise.export(bridge, tmp_path / "m.onnx", int8=frames.records(n_records=7, seed=3))
    assert spanwise.load(tmp_path / "m.onnx").graph.precision == precision
    assert done.checks[-1].endswith(f"so {precision} was written.")


def test_a_changed_verdict_counts_against_int8(bridge):
    wanted = exporting._answers(bridge, frames.records(n_records=7, seed=3))
    assert exporting._compared(wanted, wanted)[0]
    assert not exporting._compared(wanted.assign(status=["unknown", *wanted["status"][1:]]), wanted)[0]


def test_products_of_matrices_are_quantised_too():
    weights, x = np.random.default_rng(0).standard_normal((2, 64, 64), np.float32)
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 18]> g (float[1, 64] x) => (float[1, 64] y) {y = MatMul(x, w)}'
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    small = quantised(model.SerializeToString(), {"x": x})
    assert len(small) < weights.nbytes / 2
    assert np.abs(Graph(content=np.frombuffer(small, np.uint8))(x)[0] - x @ weights).max() < 1


def test_a_graph_that_is_off_pytorch_is_not_written(bridge, folder, tmp_path, monkeypatch):
    content = spanwise.load(folder / "bridge.onnx").graph.content.tobytes()
    monkeypatch.setattr("spanwise.nn.exporting.to_onnx", lambda *source: (content, np.ones(1)))
    with pytest.raises(spanwise.SpanwiseError, match="off PyTorch"):
        spanwise.export(bridge, tmp_path / "m.onnx")
    assert not list(tmp_path.iterdir())


def test_misuse_is_explained(bridge, folder, tmp_path, command):
    for model, name, int8, words in (
        (bridge, "m.model", None, r"End the name in \.onnx"),
        (spanwise.method("vibration"), "m.onnx", None, "no network to export"),
        (spanwise.method("simsiam-scconv"), "m.onnx", None, "Adapt it"),
        (spanwise.method("cwt-vit"), "m.onnx", None, "not been trained"),
        (bridge, "m.onnx", Records.from_array(frames.vibration("healthy", 2), 100), "too few"),
    ):
        with pytest.raises(InputError, match=words):
            spanwise.export(model, tmp_path / name, int8)
    assert "already exported" in command("export", folder / "bridge.onnx", "-o", tmp_path / "m.onnx", code=1).stderr


def test_a_damaged_or_foreign_file_is_refused(bridge, folder, tmp_path):
    whole = (folder / "bridge.onnx").read_bytes()
    plain = spanwise.load(folder / "bridge.onnx").graph.content.tobytes()
    for content in (whole[:-1001], whole[:9], plain, whole[:5000] + bytes([whole[5000] ^ 1]) + whole[5001:]):
        (tmp_path / "m.onnx").write_bytes(content)
        with pytest.raises(InputError, match="damaged, or not a Spanwise model"):
            spanwise.load(tmp_path / "m.onnx")
