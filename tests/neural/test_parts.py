"""The networks' parts, against the bridge paper's equations and tables."""

import numpy as np
import pytest
import torch
from scipy.special import expit

from spanwise.methods.neural import TINY, NetworkSettings
from spanwise.methods.neural.inputs import Inputs, channel_groups
from spanwise.nn import augmentations
from spanwise.nn.blocks import BLOCKS, FilterBank, SelfCalibrated
from spanwise.nn.encoders import measure_statistics, new_encoder
from spanwise.nn.inference import Embedder
from spanwise.nn.objectives import Batch, SimSiam, agreement
from spanwise.nn.optimisers import new_optimiser, rate_factor
from spanwise.nn.training import seeded

PAPER = NetworkSettings(preset="paper")
with seeded(0):
    X = torch.randn(200, 3, 512)


def augmented(name, x=X, **settings):
    with seeded(1):
        chosen = NetworkSettings(preset="paper", augmentations=[name], **settings)
        return augmentations.changed(x, chosen, augmentations.SHARED | augmentations.SEPARATE)


@pytest.mark.parametrize("r", [2, 4])
def test_the_self_calibrated_module_is_equations_1_to_6(r):
    module, x = SelfCalibrated(4, 7, r), np.random.default_rng(0).normal(size=(4, 32))

    def convolve(signal, kernels):
        weights = kernels.weight.detach().numpy()[:, :, 0]
        return np.array([sum(np.convolve(s, k[::-1])[3:-3] for s, k in zip(signal, w, strict=True)) for w in weights])

    x1, x2 = x[:2], x[2:]
    y2 = convolve(x2, module.k1)
    t1 = x1.reshape(2, -1, r).mean(axis=-1)
    centres = r * np.arange(32 // r) + (r - 1) / 2
    calibration = np.array([np.interp(np.arange(32), centres, row) for row in convolve(t1, module.k2)])
    y1 = convolve(convolve(x1, module.k3) * expit(x1 + calibration), module.k4)
    found = module(torch.tensor(x, dtype=torch.float32)[None, :, None])[0, :, 0]
    assert np.allclose(found.detach(), np.concatenate([y1, y2]), atol=1e-5)


def test_the_papers_encoder_has_its_shape():
    encoder = new_encoder(PAPER)
    assert encoder.feature_map(torch.zeros(1, 6, 2048)).shape == (1, 256, 256)
    kernels = [
        each for module in encoder.modules() if isinstance(module, SelfCalibrated) for each in module.parameters()
    ]
    assert sum(each.numel() for each in kernels) == 602_112


def test_the_bank_is_a_strided_convolution_of_narrow_filters():
    bank = FilterBank(NetworkSettings(n_filters=60, n_inputs=3)).eval()
    tone = torch.sin(2 * torch.pi * 0.105 * torch.arange(2048)).expand(1, 3, -1)
    levels = bank(tone)[0, :, 0].mean(dim=1)
    near = (torch.linspace(0.005, 0.3, 60) - 0.105).abs() < 0.01
    assert levels[near].max() > 20 * levels[~near].max()


@pytest.mark.parametrize("encoder", BLOCKS)
@pytest.mark.parametrize("preset", ["default", "paper"])
def test_quick_inference_gives_the_modules_answers(encoder, preset):
    settings = NetworkSettings(preset=preset, encoder=encoder, n_inputs=3, widths=(8, 16, 16))
    module = new_encoder(settings)
    for windows in (X[:9, :, :128], X[:9, :, :501]):
        measure_statistics(module, [2 * windows + 1])
        expected = module(windows).detach().numpy()
        exact = Embedder(module, settings.model_copy(update={"precision": "float32"}))
        assert np.allclose(exact(windows.numpy()), expected, atol=1e-4)
        error = Embedder(module, settings)(windows.numpy()) - expected
        assert np.linalg.norm(error) < 0.03 * np.linalg.norm(expected)


def test_scaling_is_log_uniform_and_shared_by_the_channels():
    factors = augmented("scale").norm(dim=-1) / X.norm(dim=-1)
    assert torch.allclose(factors, factors[:, :1])
    assert 0.1 <= factors.min() < 0.12 and 1.8 < factors.max() <= 2
    assert factors.median() == pytest.approx(0.2**0.5, rel=0.25)


def test_noise_is_at_15_to_30_db():
    snr_db = 20 * (X.norm(dim=(1, 2)) / (augmented("noise") - X).norm(dim=(1, 2))).log10()
    assert 14.5 < snr_db.min() < 16 and 29 < snr_db.max() < 30.5


def test_dropout_loses_5_to_20_percent_in_points_or_bursts():
    shares = (augmented("dropout") == 0).float().mean(dim=(1, 2))
    assert 0.03 < shares.min() < 0.06 and 0.19 < shares.max() < 0.24
    lost = (augmented("dropout", dropout_burst=16) == 0).unflatten(-1, (-1, 16))
    assert lost.any() and torch.equal(lost.any(dim=-1), lost.all(dim=-1))


def test_a_shift_moves_all_channels_by_up_to_a_tenth():
    offsets = augmented("shift", torch.arange(500.0).expand(200, 3, -1))[..., 250] - 250
    assert torch.equal(offsets, offsets[:, :1].expand(-1, 3))
    assert -50 <= offsets.min() < -45 and 45 < offsets.max() <= 50


def test_a_mask_removes_a_twentieth_of_the_band_three_times_in_ten():
    n_removed = (torch.fft.rfft(augmented("mask")).abs() < 1e-3).all(dim=1).sum(dim=1)
    assert 0.2 < (n_removed > 0).float().mean() < 0.4
    assert n_removed.max() == 13


def test_two_views_share_their_made_up_structure_and_no_sample():
    with seeded(0):
        first, second = augmentations.views(torch.cat([X[:4], X[:4]], dim=-1), NetworkSettings())
        early, late = augmentations.views(torch.arange(100.0).expand(9, 1, -1), NetworkSettings(augmentations=[]))
    assert torch.allclose(first, second, atol=1e-3) and not torch.allclose(first, X[:4], atol=0.1)
    assert early.max() < late.min()


@pytest.mark.parametrize("name", [*augmentations.SHARED, *augmentations.SEPARATE])
def test_an_augmentation_is_seeded_and_leaves_its_input_alone(name):
    x = X[:20].clone()
    assert torch.equal(augmented(name, x), augmented(name, x))
    assert not torch.equal(augmented(name, x), x) and torch.equal(x, X[:20])


def test_simsiam_stops_the_gradient_and_is_symmetric():
    predicted, projected = (torch.randn(6, 4, requires_grad=True) for _ in range(2))
    found = agreement(predicted, projected)
    cosine = torch.nn.functional.cosine_similarity
    assert torch.allclose(
        found, (cosine(predicted[:3], projected[3:]) + cosine(predicted[3:], projected[:3])).mean() / 2
    )
    found.backward()
    assert projected.grad is None and predicted.grad.any()


def test_simsiam_has_the_papers_heads_and_loss():
    objective = SimSiam(new_encoder(PAPER), PAPER, 0)
    widths = [each.out_features for each in objective.modules() if isinstance(each, torch.nn.Linear)]
    assert widths == [256, 256, 128, 64, 128]
    scalars = objective.loss(Batch(X[:4].reshape(2, 6, -1), torch.zeros(2), torch.zeros(2)))
    assert scalars["loss"] == -scalars["agreement"]


def test_lars_moves_each_weight_by_a_share_of_its_norm_and_spares_biases():
    layer = torch.nn.Linear(8, 8)
    weight, bias = layer.weight.detach().clone(), layer.bias.detach().clone()
    layer.weight.grad, layer.bias.grad = 1000 * torch.randn(8, 8), torch.ones(8)
    new_optimiser(layer, NetworkSettings(**TINY, preset="paper", trust=0.1)).step()
    assert float((layer.weight.detach() - weight).norm() / weight.norm()) == pytest.approx(0.05 * 0.1, rel=1e-3)
    assert torch.allclose(layer.bias, bias - 0.05)


def test_the_rate_warms_up_for_10_epochs_of_200_and_decays_as_a_cosine():
    factors = [rate_factor(epoch, 200, PAPER.warm_up_share) for epoch in (0, 4, 9, 10, 105, 199)]
    assert factors == pytest.approx([0.1, 0.5, 1, 1, 0.5, 0], abs=1e-3)


@pytest.mark.parametrize("n_channels", [1, 5, 6, 7, 22, 128])
def test_groups_cover_every_channel(n_channels):
    groups = channel_groups(n_channels, 6)
    assert set(groups.flat) == set(range(n_channels)) and len(groups) == -(-n_channels // 6)


def test_whitening_makes_the_baselines_channels_unrelated():
    random = np.random.default_rng(0)
    x = (np.array([[1, 0.2], [1, -0.2]]) @ random.normal(size=(20, 2, 1000))).astype(np.float32)
    whitened = Inputs.learn(x, (0.01, 0.3), 2, True, 0.7)(x)[:, 0]
    before, after = (np.corrcoef(np.hstack(each))[0, 1] for each in (x, whitened))
    assert before > 0.9 and abs(after) < 0.5


def test_a_wider_band_is_slowed_down_to_where_the_filters_are():
    noise = np.random.default_rng(0).normal(size=(8, 2, 2048)).astype(np.float32)
    inputs = Inputs.learn(noise, (0.005, 0.45), 2, True, 0.5).reaching(0.3)
    made = inputs(noise + 3 * np.sin(2 * np.pi * 0.42 * np.arange(2048)))
    assert made.shape[-1] == 3072
    assert np.abs(np.fft.rfft(made[0, 0, 0])).argmax() / 3072 == pytest.approx(0.28, abs=1e-3)
