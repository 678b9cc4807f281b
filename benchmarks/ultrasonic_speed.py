"""The wavelet transforms and cwt-vit's training against their peers, side by side on one thread.

python benchmarks/speed.py ultrasonic [--large]

The peers fCWT and ssqueezepy are timed if they are installed; fCWT needs Debian's libfftw3-single3. Training is timed
with --large, and takes about ten minutes. The data is simulated.
"""

import os
import time
from contextlib import contextmanager, suppress
from functools import partial

import numpy as np
import pywt
from scipy import fft
from timing import Timing, allocated_mb, best_s

import spanwise
from spanwise import dsp
from spanwise.records import progress
from spanwise.simulate.specimens import shear_tests

RATE_HZ = 1_000_000
ROWS_HZ = np.linspace(1e3, 400e3, 224)
PAPER_EPOCHS = 50


def worst_row_error(x, magnitude):
    n_fft, edges = fft.next_fast_len(len(x) + 10_000), np.arange(225) * len(x) // 224
    spectrum, bins_hz = fft.rfft(x - x.mean(dtype=float), n_fft), fft.rfftfreq(n_fft, 1 / RATE_HZ)
    errors = []
    for centre_hz, row in zip(ROWS_HZ, magnitude, strict=True):
        power = np.abs(fft.ifft(spectrum * 2 * np.exp(-18 * (bins_hz / centre_hz - 1) ** 2), n_fft)[: len(x)]) ** 2
        exact = np.sqrt(np.add.reduceat(power, edges[:-1]) / np.diff(edges))
        errors.append(np.linalg.norm(row - exact) / np.linalg.norm(exact))
    return max(errors)


def peers(large):
    """The installed transforms by name, the quickest first."""
    scales, found = 6 * RATE_HZ / (2 * np.pi * ROWS_HZ[::-1]), {}
    with suppress(ImportError):
        import fcwt

        found["fCWT"] = lambda x: fcwt.cwt(x, RATE_HZ, 1000, 400_000, len(ROWS_HZ), nthreads=1)
    found["PyWavelets"] = lambda x: pywt.cwt(x, scales, f"cmor2.0-{6 / (2 * np.pi):.4f}", method="fft")
    if large:
        with suppress(ImportError):
            os.environ["SSQ_PARALLEL"] = "0"
            import ssqueezepy

            spaced = np.geomspace(*scales[[0, -1]], 224)
            found["ssqueezepy"] = lambda x: ssqueezepy.cwt(x, ("morlet", {"mu": 6}), scales=spaced)
    return found


def signals(large):
    short, x = (shear_tests(0, n_samples=n).sources[0].open().read(0, n)[0] for n in (100_000, 1_000_000))
    rivals, work = peers(large), partial(dsp.cwt, short, RATE_HZ, ROWS_HZ)
    ours = best_s(work, 5), allocated_mb(work)
    for name, peer in rivals.items():
        yield Timing("Wavelet transform, 224 × 100,000", *ours, name, best_s(partial(peer, short), 2))

    # At a million samples ssqueezepy needs over 10 GB, and it and PyWavelets take a minute between them.
    fcwt_s = best_s(partial(rivals["fCWT"], x), 1 + large) if "fCWT" in rivals else None
    work = partial(dsp.cwt, x, RATE_HZ, ROWS_HZ)
    yield Timing("Wavelet transform, 224 × 1,000,000", best_s(work, 2), allocated_mb(work), "fCWT", fcwt_s)
    work = partial(dsp.scalogram, x, RATE_HZ, ROWS_HZ)
    note = f"worst row {worst_row_error(x, work().magnitude):.2%} from the exact transform" if large else ""
    what = "Scalogram, a million samples to 224 × 224"
    yield Timing(what, best_s(work, 10), allocated_mb(work), "fCWT's full transform", fcwt_s, note)


def images_of(model, records):
    from spanwise.methods.ultrasonic.networks import aligned
    from spanwise.nn.fine_tuning import Images

    examples = model._gather(records).source
    examples = examples.take(~examples.is_reference)
    return Images(*aligned(examples.features, (0, 1)), np.unique(examples.labels, return_inverse=True)[1])


def plain_timm(images, test, schedule):
    """The same schedule, loss and frozen blocks, with every image augmented afresh and run through the network."""
    import timm
    import torch

    from spanwise.methods.ultrasonic import DEIT
    from spanwise.nn.fine_tuning import augmented, balanced_batches
    from spanwise.nn.losses import focal_loss
    from spanwise.nn.training import seeded, train

    with seeded(schedule.seed):
        network = timm.create_model(DEIT, pretrained=True, num_classes=4).requires_grad_(False)
    trained = torch.nn.ModuleList([network.blocks[10:], network.norm, network.head]).requires_grad_()
    optimiser = torch.optim.AdamW(trained.parameters(), schedule.learning_rate, weight_decay=schedule.weight_decay)

    def logits(arrays):
        return network(torch.as_tensor(np.array(arrays))[:, None].expand(-1, 3, -1, -1))

    def batches(rng):
        for rows in balanced_batches(images.classes, schedule, rng):
            yield [augmented(image, rng) for image in images.aligned[rows]], torch.as_tensor(images.classes[rows])

    def step(batch):
        return {"loss": focal_loss(logits(batch[0]), batch[1], schedule.focal_gamma, schedule.label_smoothing)}

    train(network, optimiser, batches, step, schedule.n_epochs, schedule.seed)
    with torch.no_grad():
        return np.mean(
            [logits([image]).argmax().item() == stage for image, stage in zip(test.aligned, test.classes, strict=True)]
        )


def training(n_epochs=2):
    import torch

    from spanwise.methods.ultrasonic import DEIT
    from spanwise.nn import fine_tuning

    torch.set_num_threads(1)
    # The paper's epochs and batches, but few of them, and so at ten times its learning rate.
    model = spanwise.method("cwt-vit", n_epochs=n_epochs, learning_rate=3e-4)
    schedule = fine_tuning.Schedule(**model.settings.model_dump(include=set(fine_tuning.Schedule.__annotations__)))
    records = shear_tests(100, n_specimens=10, n_samples=131_072)
    is_source = np.isin(records.column("structure"), ["S2", "S3", "S4", "S5"])
    images, test = images_of(model, records[is_source]), images_of(model, records[~is_source])
    spent_s = []

    @contextmanager
    def timed(description, total):
        started = time.process_time()
        yield lambda amount: None
        spent_s.append(time.process_time() - started)

    architecture = {"backbone": DEIT, "weights": None, "n_classes": 4, "frequency_module": True}
    with progress.listening(timed):
        tuned = fine_tuning.fine_tune(architecture, images, None, schedule)
        plain_accuracy = plain_timm(images, test, schedule)
    restored = fine_tuning.restore(architecture, tuned["weights"], tuned["frozen_digest"])
    accuracy = np.mean(fine_tuning.infer(restored, test.levels_db, test.aligned)[0].argmax(axis=1) == test.classes)
    cache_s, epoch_s, plain_s = spent_s[0], spent_s[1] / n_epochs, spent_s[2] / n_epochs
    note = f"accuracy {accuracy:.2f} against {plain_accuracy:.2f}, on {len(test.classes)} sweeps of other specimens"
    yield Timing("`cwt-vit`, one of the paper's epochs", epoch_s, None, "plain timm", plain_s, note)
    for count, how in ((n_epochs, "measured"), (PAPER_EPOCHS, "extrapolated")):
        what = f"`cwt-vit`, {count} epochs with the filling of its cache"
        yield Timing(what, cache_s + count * epoch_s, None, "plain timm", count * plain_s, how)


def timings(large=False):
    yield from signals(large)
    if large:
        yield from training()
