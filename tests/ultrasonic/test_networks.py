import numpy as np
import pytest
from ultrasonic import bursts

import spanwise
from spanwise.methods.ultrasonic import DEIT, RESNET

pytest.importorskip("timm")

import torch

from spanwise.nn import fine_tuning, scalogram_networks
from spanwise.nn.losses import focal_loss
from spanwise.nn.training import seeded, train

IMAGES = torch.as_tensor(np.random.default_rng(0).standard_normal((1, 224, 224), np.float32))


@torch.no_grad()
@pytest.mark.parametrize("name", [DEIT, RESNET])
def test_the_cached_front_and_the_shortened_tail_are_the_pretrained_network(name):
    backbone = scalogram_networks.backbone(name, None)
    tail = backbone.tail(4, frequency_module=False).eval()
    wanted = tail.head(backbone.network(IMAGES[:, None].expand(-1, 3, -1, -1)))
    assert torch.allclose(tail(backbone.front(IMAGES), None, None)[0], wanted, atol=1e-4)
    assert not any(parameter.requires_grad for parameter in backbone.network.parameters())
    assert all(parameter.requires_grad for parameter in tail.parameters())


def test_the_frequency_module_sees_bands_halves_and_strong_patches():
    image = torch.zeros(1, 224, 224)
    image[0, 112:168, 112:] = 2
    assert scalogram_networks.band_statistics(image).view(4, 4).tolist() == [[0, 0, v, 0] for v in (1, 2, 2, 2)]
    prior = scalogram_networks.response_prior(10 * image).view(14, 14, 2)
    assert prior[[7, 0], [7, 0], 0].tolist() == pytest.approx([1, 0.1], rel=1e-4)


def test_focal_loss_is_cross_entropy_that_discounts_easy_cases():
    logits, classes = torch.tensor([[3.0, 0, 0], [0, 1, 2]]), torch.tensor([0, 1])
    plain = torch.nn.functional.cross_entropy(logits, classes, label_smoothing=0.05)
    assert torch.isclose(focal_loss(logits, classes, 0, 0.05), plain)
    right = logits.softmax(1)[0, 0]
    assert torch.isclose(focal_loss(logits[:1], classes[:1], 1.5, 0), -((1 - right) ** 1.5) * right.log(), rtol=1e-4)


def run_line(rate=0.1, **hooks):
    with seeded(0):
        line = torch.nn.Linear(1, 1)

    def step(x):
        return {"loss": (line(x) - 3 * x).square().mean()}

    history = train(
        line, torch.optim.SGD(line.parameters(), rate), lambda rng: torch.randn(9, 8, 1), step, 4, 5, **hooks
    )
    return line.weight.item(), history


def test_the_loop_learns_repeats_and_leaves_the_global_generator_alone():
    before = torch.get_rng_state()
    assert run_line()[0] == pytest.approx(3, abs=0.05)
    assert run_line() == run_line()
    assert torch.equal(before, torch.get_rng_state())
    first_only = run_line(after_epoch=lambda metrics: {"worth": metrics["epoch"]}, keep_lowest="worth")
    assert abs(first_only[0] - 3) > 0.1
    with pytest.raises(spanwise.SpanwiseError, match="not finite"):
        run_line(rate=1e9)


def test_cwt_vit_learns_repeats_and_shows_where_it_looks(tmp_path):
    # Without crosstalk, which fills the image and never changes.
    records = bursts.specimen(1, n_each=1, crosstalk=0)
    reference, test = bursts.split(records)
    start = spanwise.method(
        "cwt-vit", n_epochs=4, n_per_epoch=24, batch_size=6, learning_rate=3e-4, n_views=2, token_share=0.1
    )
    model = start.fit(records, validation=records).adapt(reference)
    diagnosis = model.predict(test)
    assert diagnosis.to_frame()["prediction"].tolist() == test.column("label")
    assert model.history[-1]["augmented_loss"] < model.history[0]["augmented_loss"]
    assert model._network.weights["frequency.gating.weight"].any()

    fine_tuning._memo.popitem()
    assert start.fit(records, validation=records).history == model.history
    image, shares = model.attention(test)
    assert (image.magnitude.shape, shares.shape, shares.sum()) == ((224, 224), (14, 14), pytest.approx(1))
    spanwise.report.write_report(tmp_path / "report.html", model, test[0], model.predict(test[0]))
    assert "Where the network looks" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_missing_weights_are_explained(tmp_path):
    with pytest.raises(spanwise.SpanwiseError, match="pretrained weights cannot be loaded"):
        scalogram_networks.backbone(RESNET, str(tmp_path / "none.safetensors"))
