"""`fit`: mixed sources, streaming, resuming, collapse, and several workers."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import frames
import numpy as np
import pytest

import spanwise
from spanwise.cli import progress_lines
from spanwise.methods.neural import TINY, FitSettings, corpus
from spanwise.nn import pretraining
from spanwise.nn.checkpoints import Checkpoint
from spanwise.records import progress

SMALL = TINY | {"n_filters": 16, "widths": (8,), "stem_kernel": 33, "stem_stride": 16, "batch_size": 8}
SOURCE = frames.records(n_records=4, n_samples=512)


def model(**settings):
    return spanwise.method("simsiam-scconv", **SMALL | settings)


def same(first, second):
    arrays = [each.pretrained.weights.arrays for each in (first, second)]
    return all(np.array_equal(arrays[0][name], arrays[1][name]) for name in arrays[0])


@contextmanager
def steps(stop_after=None):
    """Count the steps of pretraining, and interrupt it as a user would."""
    done = []

    def advance(amount):
        done.append(amount)
        if len(done) == stop_after:
            raise KeyboardInterrupt

    @contextmanager
    def listener(description, total):
        yield advance if description in ("Pretraining", "Resuming") else lambda amount: None

    with progress.listening(listener):
        yield done


@pytest.fixture
def short_rounds(monkeypatch):
    monkeypatch.setattr(pretraining, "ROUND_STEPS", (2, 2))


def test_one_encoder_learns_from_any_layouts_and_serves_6_and_22_channels():
    source = spanwise.Records.concat(
        [
            frames.records(n_records=1, n_channels=22, n_samples=3000, rate_hz=256, columns={"structure": "a"}),
            frames.records(n_records=2, n_channels=1, n_samples=2048, columns={"structure": "b"}),
            frames.records(["healthy"], 1, n_samples=40, columns={"structure": "c"}),
        ]
    )
    fitted = model().fit(source)
    assert fitted.pretrained.structures == ("a", "b")
    assert "shorter than one window" in fitted.log[0]
    for n_channels in (6, 22):
        shots, test = (frames.records(n_records=3, n_channels=n_channels, seed=seed) for seed in (0, 1))
        table = fitted.adapt(shots=shots).predict(test).to_frame()
        assert (table["prediction"] == table["label"]).mean() > 0.85


def test_it_fits_on_measured_bridges(shared):
    source = spanwise.read(shared / "data" / "csmip-bridges" / "records.csv")[::5]
    fitted = model().fit(source)
    assert len(fitted.pretrained.structures) > 3
    assert all(np.isfinite(array).all() for array in fitted.pretrained.weights.arrays.values())


def test_a_large_source_is_read_in_shards_that_hold_each_window_once(monkeypatch):
    monkeypatch.setattr(corpus, "SHARD_SAMPLES", 4 * 6 * 512)
    sharded = corpus.Corpus(SOURCE, FitSettings())
    rows = [sharded.examples(number)[1] for number in range(sharded.n_shards)]
    assert [len(each) for each in rows] == [4, 4, 4]
    assert sorted(np.concatenate(rows)) == list(range(12))
    assert corpus.Corpus(SOURCE, FitSettings(corpus_share=0.5)).n_windows == 6


@pytest.mark.parametrize("optimiser", ["adamw", "lars"])
def test_it_resumes_to_the_same_result(optimiser, tmp_path, short_rounds, monkeypatch):
    monkeypatch.setattr(corpus, "SHARD_SAMPLES", 6 * 6 * 512)
    new = model(max_steps=7, optimiser=optimiser)
    with pytest.raises(KeyboardInterrupt), steps(stop_after=5):
        new.fit(SOURCE, tmp_path)
    with steps() as done:
        resumed = new.fit(SOURCE, tmp_path)
    assert len(done) == 3
    assert same(resumed, new.fit(SOURCE))


def test_a_checkpoint_serves_only_its_own_source_and_settings(tmp_path):
    first = model().fit(SOURCE, tmp_path)
    (checkpoint,) = tmp_path.iterdir()
    assert not same(first, model(seed=1).fit(SOURCE, tmp_path))
    assert not same(first, model().fit(frames.records(n_records=4, n_samples=512, seed=1), tmp_path))
    assert same(first, model(seed=1, fit_seed=0).fit(SOURCE))
    checkpoint.write_bytes(checkpoint.read_bytes()[:-9])
    with pytest.raises(spanwise.InputError, match="checkpoint is damaged"):
        model().fit(SOURCE, tmp_path)


def test_collapse_stops_it_with_a_reason(short_rounds):
    one_window = spanwise.Records.from_array(np.repeat(frames.vibration("healthy", 1), 8, axis=0), 100)
    with pytest.raises(spanwise.SpanwiseError, match=r"collapsed in round 1.*more varied"):
        model(augmentations=[], view_share=1, precision="float32").fit(one_window)


def test_pretraining_teaches_random_filters_to_agree_between_views(monkeypatch):
    monkeypatch.setattr(pretraining, "ROUND_STEPS", (10, 10))
    history = model(filters="random", max_steps=40, batch_size=16).fit(SOURCE).pretrained.history
    assert history[-1]["loss"] < history[0]["loss"] - 0.5
    assert history[-1]["spread"] > 0.5


def test_an_unusable_source_is_refused():
    with pytest.raises(spanwise.InputError, match="none of its records can be used"):
        model().fit(frames.records(n_records=1, n_samples=50))
    with pytest.raises(spanwise.InputError, match="fewer than two sound windows"):
        model().fit(spanwise.Records.from_array(np.zeros((4, 3, 512)), 100))


def test_a_log_shows_the_time_left(monkeypatch, capsys):
    clock = iter([0, 10, 40])
    monkeypatch.setattr(progress_lines, "monotonic", lambda: next(clock))
    with progress_lines.lines(), progress.task("Pretraining", 8) as advance:
        advance(1)
        advance(1)
    assert capsys.readouterr().err == "Pretraining: 2 of 8, 0:02:00 left\n"


@pytest.mark.skipif(sys.platform != "linux", reason="finds the workers in /proc")
def test_two_workers_give_the_local_result_although_one_is_killed(tmp_path):
    manifest = frames.write(tmp_path, "source", n_records=4, n_samples=256)
    settings = SMALL | {"max_steps": 76, "batch_size": 6, "piece_size": 2}
    arguments = [f"--set={name}={str(value).replace(',)', ')')}" for name, value in settings.items()]
    output = tmp_path / "models" / "fitted.model"
    # Forked from a torchrun that has done the imports, the four workers start in no time.
    launcher = "import scipy.signal, torch._dynamo, spanwise.methods, torch.distributed.run as run; run.main()"
    torchrun = [sys.executable, "-c", launcher, "--start-method=fork", "--nproc-per-node=2", "--max-restarts=1"]
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    script = Path(spanwise.__file__).with_name("__main__.py")
    fit = ["--run-path", script, "fit", manifest, "--method=simsiam-scconv", *arguments, "-o", output]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}
    rounds, killed, deadline = [], False, time.monotonic() + 400
    with subprocess.Popen([*torchrun, *loopback, *fit], env=environment, stdout=subprocess.PIPE, text=True) as run:
        try:
            while run.poll() is None and time.monotonic() < deadline:
                for path in output.parent.glob("fit-*.checkpoint"):
                    with suppress(spanwise.InputError):  # It is deleted at the end.
                        rounds += filter(None, [len(Checkpoint(path).history())])
                if not killed and max(rounds, default=0) >= 2:
                    workers = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
                    os.kill(int(workers[-1]), signal.SIGKILL)
                    killed = True
                time.sleep(0.05)
        finally:
            run.terminate()
        printed = run.stdout.read()
    assert run.returncode == 0 and killed and printed.count("76 steps") == 1
    assert rounds == sorted(rounds), "it began again"
    assert list(output.parent.iterdir()) == [output]
    assert same(spanwise.load(output), model(**settings).fit(manifest))
