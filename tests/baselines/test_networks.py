"""What makes each neural baseline the method that it is named for."""

import frames
import numpy as np
import pytest
from scipy.special import logsumexp

import spanwise
from spanwise.methods.baselines import BASELINES
from spanwise.methods.neural import TINY

torch = pytest.importorskip("torch")

from spanwise.nn.baselines import adapting, labelled  # noqa: E402
from spanwise.nn.baselines.masked import patches  # noqa: E402
from spanwise.nn.baselines.sizing import count_flops, count_parameters  # noqa: E402
from spanwise.nn.encoders import new_encoder  # noqa: E402
from spanwise.nn.few_shot import Labelled, Network  # noqa: E402
from spanwise.nn.objectives import Batch  # noqa: E402
from spanwise.nn.pretraining import objective_class  # noqa: E402
from spanwise.nn.training import seeded, train  # noqa: E402

SMALL = {"n_inputs": 2, "widths": (8, 16), "n_filters": 0, "stem_kernel": 9, "stem_stride": 4, "augmentations": ()}
WINDOWS = torch.as_tensor(np.concatenate([frames.vibration(state, 4, 2, 256) for state in frames.STATES])) / 5
CLASSES = torch.arange(3).repeat_interleave(4)
BATCH = Batch(WINDOWS, CLASSES, torch.zeros_like(CLASSES))


@pytest.fixture(autouse=True)
def _seeded():
    with seeded(0):
        yield


def objective(name, **changes):
    settings = spanwise.method(name, **SMALL | changes).settings
    return objective_class(settings.objective)(new_encoder(settings), settings, 3).train()


def flat(tensors):
    return torch.cat([each.flatten() for each in tensors])


@pytest.mark.parametrize("preset", ["paper", "default"])
def test_every_encoder_is_within_a_fifth_of_the_proposed_ones_size(preset):
    def size(name):
        return count_parameters(new_encoder(spanwise.method(name, preset=preset).settings))

    sizes = [size(each.name) for each in BASELINES if each.extra]
    assert len(sizes) == 11
    assert np.allclose(sizes, size("simsiam-scconv"), rtol=0.2)


def test_a_methods_own_settings_outlast_the_papers_preset_but_not_the_users():
    assert spanwise.method("simclr", preset="paper").settings.batch_size == 512
    assert spanwise.method("simclr", preset="paper", batch_size=64).settings.batch_size == 64
    assert spanwise.method("moco", preset="paper").settings.queue_length == 4096
    assert spanwise.method("moco").settings.of_fit() != spanwise.method("moco", queue_length=8).settings.of_fit()
    with pytest.raises(spanwise.InputError, match="objective"):
        spanwise.method("byol", objective="simsiam")


def test_resnet_has_eight_blocks_that_add_their_input():
    blocks = list(new_encoder(spanwise.method("resnet1d", **SMALL).settings).stages)[2:]
    assert len(blocks) == 8
    torch.nn.init.zeros_(blocks[0].branch[-1].weight)
    x = torch.rand(2, blocks[0].branch[-1].num_features, 1, 16)
    assert torch.equal(blocks[0](x), x)


def test_simclr_is_nt_xent():
    z = np.random.default_rng(0).normal(size=(8, 5))
    cosines = z @ z.T / np.outer(*[np.linalg.norm(z, axis=1)] * 2) / 0.5
    expected = np.mean([logsumexp(np.delete(row, k)) - row[(k + 4) % 8] for k, row in enumerate(cosines)])
    assert objective("simclr", temperature=0.5).compare(torch.tensor(z), None).item() == pytest.approx(expected, 1e-5)


def test_barlow_twins_pulls_the_cross_correlation_to_the_identity():
    z = np.random.default_rng(0).normal(size=(40, 5))
    errors = (np.corrcoef(z[:20].T, z[20:].T)[:5, 5:] - np.eye(5)) ** 2
    loss = objective("barlow-twins", redundancy_weight=0.5).compare(torch.tensor(z), None)
    assert loss.item() == pytest.approx((errors.trace() + errors.sum()) / 2, 1e-3)


@pytest.mark.parametrize("name", ["moco", "byol"])
def test_a_momentum_encoder_gives_the_targets_and_follows_without_gradients(name):
    learner = objective(name, encoder_momentum=0.9)
    follower, before = learner.follower[0], flat(learner.follower[0].parameters())
    seen = []
    follower.register_forward_hook(lambda *call: seen.append(call))
    optimiser = torch.optim.SGD(learner.encoder.parameters(), 0.1)
    train(learner, optimiser, lambda rng: [BATCH], learner.loss, 1, 0, after_step=lambda: learner.after_step(0))
    leader = flat(learner.encoder.parameters())
    assert len(seen) == 1
    assert all(each.grad is None for each in follower.parameters())
    assert not torch.allclose(leader, before, atol=1e-4)
    assert torch.allclose(flat(follower.parameters()), 0.9 * before + 0.1 * leader, atol=1e-6)


def test_moco_takes_earlier_keys_as_negatives():
    learner = objective("moco", queue_length=6)
    keys, old = torch.eye(learner.queue.shape[1])[:4].repeat(2, 1), learner.queue
    first = learner.match(keys, keys)
    assert torch.equal(learner.queue, torch.cat([keys[:4], old[:2]]))
    # Each key now meets itself in the queue, and is at best one of two.
    assert first < np.log(2) < learner.match(keys, keys)


def test_an_episode_is_of_one_structure_and_its_queries_are_not_its_support():
    classes = torch.arange(7).repeat_interleave(5)
    shard = Batch(torch.zeros(35, 2, 8), classes, classes // 3)
    learner, rng = objective("protonet", batch_size=24), np.random.default_rng(0)
    for _ in range(10):
        support, queries = np.split(learner.rows(shard, rng), 2)
        assert not set(support) & set(queries)
        assert torch.equal(classes[support], classes[queries])
        assert shard.structures[support].unique().tolist() in ([0], [1])


@pytest.mark.parametrize("name", ["protonet", "supervised-transfer", "faultformer"])
def test_pretraining_lowers_the_loss(name):
    learner = objective(name, batch_size=12)
    tones = torch.sin(torch.arange(256) * torch.pi / 8 + 2 * CLASSES[:, None, None]).expand(12, 2, 256)
    shard = Batch(tones, CLASSES, BATCH.structures) if name == "faultformer" else BATCH
    optimiser = torch.optim.Adam(learner.parameters(), 0.03)
    history = train(learner, optimiser, lambda rng: [shard.take(learner.rows(shard, rng), "cpu")], learner.loss, 40, 0)
    assert history[-1]["loss"] < history[0]["loss"] / 2


def test_protonet_answers_with_the_nearest_class_mean():
    model = spanwise.method("protonet", **TINY | {"max_steps": 1}).fit(frames.records(n_records=2))
    adapted = model.adapt(shots=frames.records(n_records=3, seed=1))._adapted
    shots = adapted.memory.shots
    features = adapted.judge.features(shots.windows / adapted.scales, shots.covariates)
    means = np.array([features[shots.classes == each].mean(axis=0) for each in range(3)])
    points = np.random.default_rng(0).dirichlet(np.ones(9), 100) @ features
    nearest = np.linalg.norm(points[:, None] - means, axis=-1).argmin(axis=1)
    assert np.array_equal(adapted.judge.classifier.probabilities(points).argmax(axis=1), nearest)


def test_maml_differentiates_through_five_inner_steps(monkeypatch):
    learner = objective("maml", batch_size=12, inner_rate=0.05).double()
    batch = Batch(WINDOWS.double(), CLASSES, BATCH.structures).take(
        learner.rows(BATCH, np.random.default_rng(0)), "cpu"
    )
    # The encoder's mean is in single precision, which a difference quotient cannot afford.
    learner.encoder.forward = lambda windows: learner.encoder.feature_map(windows).mean(dim=-1)
    weight, passes = next(learner.encoder.parameters()), []
    learner.encoder.stem.register_forward_hook(lambda *call: passes.append(call))
    direction = torch.randn_like(weight)

    def slope():
        return (torch.autograd.grad(learner.loss(batch)["loss"], weight)[0] * direction).sum().item()

    def loss_after(step):
        weight.data += step * direction
        return learner.loss(batch)["loss"].item()

    exact = slope()
    assert len(passes) == 5 + 1
    assert (loss_after(1e-8) - loss_after(-2e-8)) / 2e-8 == pytest.approx(exact, rel=1e-3)
    steps = labelled.inner_steps
    monkeypatch.setattr(labelled, "inner_steps", lambda *given, differentiable: steps(*given, False))
    assert slope() != pytest.approx(exact, rel=0.05)


def test_mt_dann_sends_the_encoder_the_discriminators_gradient_reversed(monkeypatch):
    encoder = new_encoder(spanwise.method("mt-dann", **SMALL).settings)
    shots = WINDOWS[:, None], torch.zeros(12, 0), CLASSES, CLASSES > 0
    module = adapting.Adversarial(Network(encoder, Labelled(*shots[:3]), 3), 3)

    def gradients():
        losses = module.losses(shots, WINDOWS, (2 * WINDOWS, CLASSES, CLASSES > 0), 0.5)
        assert set(losses) == {"target", "source", "detection", "domain"}
        parts = (list(each.parameters()) for each in (encoder, module.discriminator))
        return [flat(torch.autograd.grad(losses["domain"], part, retain_graph=True)) for part in parts]

    of_encoder, of_discriminator = gradients()
    monkeypatch.setattr(adapting, "reversed_gradient", lambda x, strength: x)
    plain = gradients()
    assert of_encoder.any()
    assert torch.allclose(of_encoder, -0.5 * plain[0], atol=1e-7)
    assert torch.allclose(of_discriminator, plain[1])


def test_faultformer_is_scored_on_the_patches_that_its_transformer_never_saw():
    learner, seen = objective("faultformer"), {}
    assert isinstance(learner.encoder.layers[0], torch.nn.TransformerEncoderLayer)
    learner.encoder.stem.register_forward_hook(lambda module, given, made: seen.update(tokens=given[0]))
    learner.decoder.register_forward_hook(lambda module, given, made: seen.update(made=made) or made.retain_grad())
    learner.loss(BATCH)["loss"].backward()
    hidden = ~seen["tokens"].any(dim=-1)
    assert hidden.float().mean(dim=1).tolist() == [0.5] * 12
    assert torch.equal(seen["tokens"][~hidden], patches(WINDOWS, 16)[~hidden])
    assert torch.equal(seen["made"].grad.any(dim=-1), hidden)


def test_attention_is_among_the_counted_operations():
    layer = torch.nn.TransformerEncoderLayer(8, 2, 32, batch_first=True).eval()
    assert count_flops(layer, (1, 10, 8)) == 2 * (10 * 12 * 8**2 + 2 * 10**2 * 8)
