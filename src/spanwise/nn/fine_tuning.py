"""Fine-tuning on scalograms. The frozen front runs once for each view of an image, not once for each step."""

import hashlib
import math
from collections import OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.ndimage import gaussian_filter

from spanwise.nn.losses import focal_loss
from spanwise.nn.scalogram_networks import Backbone, backbone, band_statistics, response_prior
from spanwise.nn.training import Metrics, device, seeded, train
from spanwise.records import InputError, SpanwiseError, progress

#: The paper's "small" noise, in the reference's standard deviations, and its blur, in pixels.
NOISE = 0.03
BLUR = (0.1, 0.8)
#: Lightly augmented copies of each validation image, as in the paper: 310 of 62.
MOST_CHECKED_VIEWS = 5
#: Folds and seeds of a study meet the same images again, so this much of the work is remembered.
MEMO_BYTES = 2**30
MAX_BANK_IMAGES = 50_000
_EVALUATION_BATCH = 16

_memo: OrderedDict[str, tuple[Any, int]] = OrderedDict()


@dataclass(frozen=True)
class Images:
    """Scalograms of shape (n, 224, 224), in dB and aligned, and their classes."""

    levels_db: np.ndarray
    aligned: np.ndarray
    classes: np.ndarray


@dataclass(frozen=True)
class Schedule:
    seed: int
    n_epochs: int
    n_per_epoch: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    focal_gamma: float
    label_smoothing: float
    n_views: int
    token_share: float = 1.0


def augmented(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Slight blur and noise. Nothing is flipped, turned or cropped: the axes are time and frequency."""
    return gaussian_filter(image, rng.uniform(*BLUR)) + NOISE * rng.standard_normal(image.shape, np.float32)


def balanced_batches(classes: np.ndarray, schedule: Schedule, rng: np.random.Generator) -> list[np.ndarray]:
    """An epoch's rows, drawn so that each class comes as often as any other."""
    chances = 1 / np.bincount(classes)[classes]
    rows = rng.choice(len(classes), schedule.n_per_epoch, p=chances / chances.sum())
    return np.array_split(rows, math.ceil(len(rows) / schedule.batch_size))


class Bank:
    """The tail's inputs for some images, each of shape (n_images, n_views, ...). View 0 is the image itself."""

    def __init__(self, network: Backbone, images: Images, n_views: int) -> None:
        if len(images.classes) * n_views > MAX_BANK_IMAGES:
            raise InputError(f"n_views: the cache would hold over {MAX_BANK_IMAGES:,} images. Lower n_views.")
        inputs = []
        with progress.task("Running the frozen layers", len(images.classes)) as advance:
            for levels_db, image in zip(images.levels_db, images.aligned, strict=True):
                # Seeded by the image, its views are the same in every fold and for every seed of the training.
                key = _digest(image)
                rngs = (np.random.default_rng([view, *key.encode()]) for view in range(1, n_views))
                views = np.array([image, *(augmented(image, rng) for rng in rngs)])
                name = f"{network.digest} {key} {_digest(levels_db)} {n_views}"
                inputs.append(_remembered(name, lambda: _inputs(network, levels_db, views)))  # noqa: B023
                advance(1)
        self.inputs = [torch.stack(parts) for parts in zip(*inputs, strict=True)]
        self.classes = torch.as_tensor(images.classes)

    def take(self, rows: np.ndarray, views: np.ndarray | int) -> list[torch.Tensor]:
        return [each.to(device()) for each in (*(part[rows, views] for part in self.inputs), self.classes[rows])]


def fine_tune(architecture: dict[str, Any], images: Images, validation: Images | None, schedule: Schedule) -> Any:
    """Train a tail. Gives its `weights` as arrays, the `history` and the backbone's `frozen_digest`."""
    network = backbone(architecture["backbone"], architecture["weights"])
    digests = [_digest(array) for each in (images, validation) if each for array in vars(each).values()]
    weights, history = _remembered(
        f"{network.digest} {architecture} {schedule} {digests}",
        lambda: _trained(network, architecture, images, validation, schedule),
    )
    return {"weights": weights, "history": history, "frozen_digest": network.digest}


def _trained(
    network: Backbone, architecture: dict[str, Any], images: Images, validation: Images | None, schedule: Schedule
) -> tuple[dict[str, np.ndarray], list[Metrics]]:
    bank = Bank(network, images, schedule.n_views)
    n_checked = min(schedule.n_views, 1 + MOST_CHECKED_VIEWS)
    watched = Bank(network, validation, n_checked) if validation else None
    tail = _new_tail(network, architecture, schedule.seed)
    if tail.frequency:
        tail.frequency.standardise_by(bank.inputs[2].flatten(0, 1))
    optimiser = torch.optim.AdamW(
        tail.parameters(), schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True
    )
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(
        optimiser, factor=0.5, patience=max(1, schedule.n_epochs // 15)
    )

    def batches(rng: np.random.Generator) -> Iterator[list[torch.Tensor]]:
        for rows in balanced_batches(images.classes, schedule, rng):
            yield bank.take(rows, rng.integers(schedule.n_views, size=len(rows)))

    def score(batch: list[torch.Tensor]) -> dict[str, torch.Tensor]:
        *inputs, classes = batch
        logits = tail(*inputs, schedule.token_share if tail.training else 1.0)[0]
        loss = focal_loss(logits, classes, schedule.focal_gamma, schedule.label_smoothing)
        return {"loss": loss, "accuracy": (logits.argmax(dim=1) == classes).float().mean()}

    def check(metrics: Metrics) -> Metrics:
        checked: Metrics = {}
        if watched:
            n_images = len(watched.classes)
            for view in range(n_checked):
                name, n_in_all = ("augmented", n_images * (n_checked - 1)) if view else ("validation", n_images)
                for rows in np.array_split(np.arange(n_images), math.ceil(n_images / _EVALUATION_BATCH)):
                    for kind, value in score(watched.take(rows, view)).items():
                        key = f"{name}_{kind}"
                        checked[key] = checked.get(key, 0) + float(value) * len(rows) / n_in_all
        plateau.step(checked.get("validation_loss", metrics["loss"]))
        return checked

    keep = "validation_loss" if watched else None
    history = train(
        tail, optimiser, batches, score, schedule.n_epochs, schedule.seed, after_epoch=check, keep_lowest=keep
    )
    return {name: np.atleast_1d(tensor.cpu().numpy()) for name, tensor in tail.state_dict().items()}, history


def restore(architecture: dict[str, Any], weights: dict[str, np.ndarray], frozen_digest: str) -> tuple[Backbone, Any]:
    """The backbone and the trained tail, for `infer`."""
    network = backbone(architecture["backbone"], architecture["weights"])
    if network.digest != frozen_digest:
        raise SpanwiseError(
            f"{architecture['backbone']}: the model was tuned on other pretrained weights. Fit it again."
        )
    tail = _new_tail(network, architecture, 0)
    tail.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    return network, tail.eval()


@torch.no_grad()
def infer(restored: tuple[Backbone, Any], levels_db: np.ndarray, aligned: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities, and each image's attention as shares on a square grid."""
    network, tail = restored
    inputs = [_inputs(network, levels, image[None]) for levels, image in zip(levels_db, aligned, strict=True)]
    logits, attention = tail(*(torch.cat(parts).to(device()) for parts in zip(*inputs, strict=True)))
    side = math.isqrt(attention.shape[1])
    shares = (attention / attention.sum(dim=1, keepdim=True)).unflatten(1, (side, side))
    return logits.cpu().double().softmax(dim=1).numpy(), shares.cpu().numpy()


def _new_tail(network: Backbone, architecture: dict[str, Any], seed: int) -> Any:
    with seeded(seed):
        return network.tail(architecture["n_classes"], architecture["frequency_module"])


def _inputs(network: Backbone, levels_db: np.ndarray, views: np.ndarray) -> tuple[torch.Tensor, ...]:
    """What the tail takes, for some views of one image."""
    images = torch.as_tensor(views)
    prior = response_prior(torch.as_tensor(levels_db[None])).expand(len(views), -1, -1)
    return network.front(images.to(device())).half().cpu(), prior, band_statistics(images)


def _digest(array: np.ndarray) -> str:
    return hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()[:24]


def _remembered(key: str, make: Callable[[], Any]) -> Any:
    if key not in _memo:
        value = make()
        arrays = value[0].values() if isinstance(value[0], dict) else value
        _memo[key] = value, sum(array.nbytes for array in arrays)
    _memo.move_to_end(key)
    value, n_bytes = _memo[key][0], sum(size for _, size in _memo.values())
    while n_bytes > MEMO_BYTES:
        n_bytes -= _memo.popitem(last=False)[1][1]
    return value
