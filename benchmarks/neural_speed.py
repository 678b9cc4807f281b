"""The networks' speed against the same ones in plain, eager, float32 PyTorch, on simulated windows of 6 × 2,048.

python benchmarks/neural_speed.py [--large]

--large adds torch.compile, the default `fit` from a cold start, and the accuracy that each precision reaches.
"""

import copy
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from timing import Timing, best_s, command
from torch import nn
from torch.nn import functional

import spanwise
from spanwise.methods.neural import NetworkSettings
from spanwise.methods.neural.corpus import Corpus
from spanwise.nn.blocks import FilterBank, SelfCalibrated
from spanwise.nn.encoders import measure_statistics, new_encoder
from spanwise.nn.inference import Embedder
from spanwise.nn.objectives import Batch, SimSiam
from spanwise.nn.optimisers import new_optimiser
from spanwise.nn.pretraining import pretrain
from spanwise.records import progress

PEER = "plain PyTorch"
N_WINDOWS = 64


class PlainCalibrated(nn.Module):
    def __init__(self, module):
        super().__init__()
        self.r = module.reduction
        self.k1, self.k2, self.k3, self.k4 = map(plain, (module.k1, module.k2, module.k3, module.k4))

    def forward(self, x):
        x1, x2 = x.chunk(2, dim=1)
        context = functional.interpolate(self.k2(functional.avg_pool1d(x1, self.r)), x.shape[-1], mode="linear")
        return torch.cat([self.k4(self.k3(x1) * torch.sigmoid(x1 + context)), self.k1(x2)], dim=1)


class PlainBank(nn.Module):
    def __init__(self, bank):
        super().__init__()
        weight = bank.filters.weight.detach()[:, :, 0].unflatten(1, (-1, bank.stride)).mT.flatten(2)
        self.filters = nn.Conv1d(
            weight.shape[1], len(weight), weight.shape[2], bank.stride, weight.shape[2] // 4, bias=False
        )
        self.filters.weight.data.copy_(weight)
        self.norm = plain(bank.norm)

    def forward(self, x):
        return self.norm(self.filters(x).abs())


class PlainEncoder(nn.Module):
    """An encoder with the same weights, as one would first write it."""

    def __init__(self, encoder):
        super().__init__()
        self.n_features, self.n_filters = encoder.n_features, encoder.n_filters
        self.stem, self.stages = plain(encoder.stem), plain(encoder.stages)

    def forward(self, x):
        first = self.stem(x)
        last = self.stages(first).mean(dim=-1)
        return torch.cat([first.mean(dim=-1), last], dim=1) if self.n_filters else last


def plain(module):
    match module:
        case nn.Sequential():
            return nn.Sequential(*map(plain, module))
        case nn.Conv2d():
            shape = (
                module.in_channels,
                module.out_channels,
                module.kernel_size[1],
                module.stride[1],
                module.padding[1],
            )
            made = nn.Conv1d(*shape, bias=False)
            made.weight.data.copy_(module.weight[:, :, 0])
        case nn.BatchNorm2d():
            made = nn.BatchNorm1d(module.num_features)
            made.load_state_dict(module.state_dict())
        case nn.MaxPool2d():
            made = nn.MaxPool1d(2, ceil_mode=True)
        case SelfCalibrated():
            made = PlainCalibrated(module)
        case FilterBank():
            made = PlainBank(module)
        case _:
            made = copy.deepcopy(module)
    return made


def plain_step_s(settings, shard):
    """A whole batch at once, with the same augmentations, loss and optimiser."""
    objective = SimSiam(PlainEncoder(new_encoder(settings)), settings, 0).train()
    optimiser, batch = new_optimiser(objective, settings), Batch(*map(torch.as_tensor, shard))

    def step(n_rows):
        optimiser.zero_grad()
        objective.loss(batch.take(np.arange(n_rows) % len(batch), "cpu"))["loss"].backward()
        optimiser.step()

    step(2)
    return best_s(partial(step, settings.batch_size), repeat=2)


def our_step_s(settings, shard):
    """The quickest of the steps of `pretrain` itself."""
    stamps = []

    @contextmanager
    def listener(description, total):
        yield lambda amount: stamps.append(time.perf_counter())

    size = {"n_examples": len(shard[0]), "n_shards": 1, "n_classes": 0, "digest": ""}
    with progress.listening(listener):
        pretrain(SimpleNamespace(**size, shard=lambda number: shard), settings.model_copy(update={"max_steps": 3}), 0)
    return np.diff(stamps).min()


@torch.no_grad()
def inference(name, settings, windows):
    encoder = new_encoder(settings)
    measure_statistics(encoder, [torch.as_tensor(windows)])
    ours, peer = Embedder(encoder, settings), PlainEncoder(encoder).eval()
    expected = peer(torch.as_tensor(windows)).numpy()
    error = np.linalg.norm(ours(windows) - expected) / np.linalg.norm(expected)
    for what, batch, repeat in (("one window", windows[:1], 100), (f"{len(windows)} windows", windows, 4)):
        seconds, peer_s = (best_s(work, repeat) for work in (partial(ours, batch), partial(peer, torch.tensor(batch))))
        note = f"features differ by {error:.1%}"
        yield Timing(f"{name} encoder, {what}", seconds, None, PEER, peer_s, note, failed=error > 0.02)


def accuracy():
    """Macro-F1 after the default `fit` and `adapt` in each precision."""
    source = spanwise.simulate.bridge("population", 950, n_recordings=1, states=["healthy"], n_channels=6)
    study = spanwise.evaluate.Study(
        data={"simulate": "z24", "seeds": 950, "n_recordings": 8, "n_samples": 16384},
        methods=[{"name": "simsiam-scconv", "grid": {"precision": ["auto", "float32"]}}],
        n_fits=1,
    )
    started = time.perf_counter()
    scores = spanwise.evaluate.run(study, source=source).summary["macro_f1"].tolist()
    note = "macro-F1 {:.3f}, and {:.3f} in float32".format(*scores)
    return Timing("Ten episodes in both precisions", time.perf_counter() - started, note=note)


def timings(large=False):
    source = spanwise.simulate.bridge("population", 0, n_bridges=1, n_recordings=1, states=["healthy"], n_channels=6)
    for name, preset in (("The paper's", "paper"), ("The default", "default")):
        settings = NetworkSettings(preset=preset, compile=False)
        shard = Corpus(source + source + source, settings.of_fit()).shard(0)
        peer_s, n_views = plain_step_s(settings, shard), 2 * settings.batch_size
        for compiled in (False, True)[: 1 + (large and preset == "paper")]:
            seconds = our_step_s(settings.model_copy(update={"compile": compiled}), shard)
            what = f"{name} pretraining, a step of {settings.batch_size}{', compiled' * compiled}"
            yield Timing(what, seconds, None, PEER, peer_s, f"{n_views / seconds:.0f} views/s")
        yield from inference(name, settings, shard[0][:N_WINDOWS])
    if large:
        with tempfile.TemporaryDirectory() as folder:
            command("simulate", "z24", "-o", folder)
            fit = ("fit", Path(folder, "records.csv"), "--method", "simsiam-scconv", "-o", Path(folder, "z24.model"))
            yield Timing("`fit` of simsiam-scconv on 15 hours of 5 channels", *command(*fit))
        yield accuracy()


if __name__ == "__main__":
    for row in timings("--large" in sys.argv):
        ratio = f", {row.peer_s / row.seconds:.1f}× {row.peer} ({row.peer_s:.4g} s)" if row.peer_s else ""
        print(f"{row.what}: {row.seconds:.4g} s{ratio}; {row.note}", flush=True)
