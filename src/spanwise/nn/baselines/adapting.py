"""How MAML and MT-DANN adapt an encoder to the shots. Each trains it in place, and gives a linear head."""

import math
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from spanwise.nn.acceleration import mixed_precision
from spanwise.nn.baselines.labelled import embed_with, inner_steps, unit_scaling
from spanwise.nn.baselines.settings import InnerSteps
from spanwise.nn.encoders import Encoder, measure_statistics
from spanwise.nn.few_shot import Labelled, Network
from spanwise.nn.training import device, seeded, train

#: Weights of shape (n_features, n_classes), and biases.
Head = tuple[np.ndarray, np.ndarray]

N_STATISTICS_EXAMPLES = 256


def take_inner_steps(encoder: Encoder, shots: Labelled, settings: Any) -> Head:
    examples = torch.as_tensor(shots.windows).flatten(0, 1)
    extras = torch.as_tensor(shots.extras, dtype=torch.float32)

    def embed(weights: dict[str, torch.Tensor]) -> torch.Tensor:
        return torch.cat([embed_with(encoder, weights, examples).reshape(len(extras), -1), extras], dim=1)

    start: dict[str, torch.Tensor] = dict(encoder.train().named_parameters())
    weights, head = inner_steps(start, embed, torch.as_tensor(shots.classes), InnerSteps.among(settings), False)
    with torch.no_grad():
        encoder.load_state_dict(weights, strict=False)
        measure_statistics(encoder, [examples])
        centre, gains = unit_scaling(embed(weights))
        head = gains[:, None] * head
        return head.double().numpy(), -(centre @ head).double().numpy()


def reversed_gradient(x: torch.Tensor, strength: float) -> torch.Tensor:
    """`x` itself, but what lies before it is sent `strength` times the opposite gradient."""
    return x.detach() - strength * (x - x.detach())


class Adversarial(nn.Module):
    """MT-DANN: one encoder, three tasks, and a discriminator of domains that it learns to fool.

    The tasks are the target's states, the source's states, and whether either is damaged. A class that is `healthy`
    is not.
    """

    def __init__(self, network: Network, n_source_classes: int) -> None:
        super().__init__()
        n_features = network.encoder.n_features
        self.network = network
        self.source_head = nn.Linear(n_features, n_source_classes)
        self.detector = nn.Linear(n_features, 1)
        self.discriminator = nn.Sequential(nn.Linear(n_features, 64), nn.ReLU(), nn.Linear(64, 1))

    def losses(
        self,
        shots: tuple[torch.Tensor, torch.Tensor, torch.Tensor, torch.Tensor],
        others: torch.Tensor,
        source: tuple[torch.Tensor, torch.Tensor, torch.Tensor],
        strength: float,
    ) -> dict[str, torch.Tensor]:
        """`shots` are windows, extras, classes and whether they are damaged; `source` is the same without extras.

        `others` are more of the target's examples.
        """
        (windows, extras, classes, damaged), (examples, source_classes, source_damaged) = shots, source
        n_windows, n_groups = windows.shape[:2]
        ours = self.network.encoder(torch.cat([windows.flatten(0, 1), others]))
        theirs, labelled = self.network.encoder(examples), ours[: n_windows * n_groups]
        states = self.network.head(torch.cat([labelled.reshape(n_windows, -1), extras], dim=1))

        def binary(logits: torch.Tensor, wanted: torch.Tensor | float) -> torch.Tensor:
            return functional.binary_cross_entropy_with_logits(
                logits[:, 0].float(), logits.new_ones(len(logits)).float() * wanted
            )

        def domain(features: torch.Tensor, is_target: float) -> torch.Tensor:
            return binary(self.discriminator(reversed_gradient(features, strength)), is_target)

        detection = binary(self.detector(labelled), damaged.repeat_interleave(n_groups))
        return {
            "target": functional.cross_entropy(states.float(), classes),
            "source": functional.cross_entropy(self.source_head(theirs).float(), source_classes),
            "detection": (detection + binary(self.detector(theirs), source_damaged)) / 2,
            "domain": (domain(ours, 1) + domain(theirs, 0)) / 2,
        }


def train_adversarially(
    encoder: Encoder,
    shots: Labelled,
    healthy: int | None,
    others: np.ndarray,
    source: tuple[np.ndarray, np.ndarray, np.ndarray],
    settings: Any,
) -> Head:
    where, size = device(), settings.tune_batch_size
    counts = np.bincount(shots.classes)
    with seeded(settings.seed):
        module = Adversarial(Network(encoder, shots, len(counts)), source[1].max() + 1).to(where)
    of_encoder = set(encoder.parameters())
    heads = [each for each in module.parameters() if each not in of_encoder]
    groups = [
        {"params": heads, "lr": settings.head_rate},
        {"params": encoder.parameters(), "lr": settings.encoder_rate},
    ]
    optimiser = torch.optim.Adam(groups, weight_decay=settings.tune_weight_decay, fused=True)
    target = shots.windows, shots.extras.astype(np.float32), shots.classes, shots.classes != healthy
    n_steps = settings.tune_epochs * math.ceil(len(shots.classes) / size)
    n_steps = min(n_steps, settings.tune_max_steps or n_steps)
    chances = 1 / counts[shots.classes] / len(counts)

    def drawn(parts: tuple[np.ndarray, ...], rng: np.random.Generator, chances: np.ndarray | None = None) -> Any:
        rows = rng.choice(len(parts[0]), size, p=chances)
        return tuple(torch.as_tensor(part[rows]).to(where) for part in parts)

    def step(batch: tuple[int, np.random.Generator]) -> dict[str, torch.Tensor]:
        number, rng = batch
        # Ganin and Lempitsky's ramp: at first the discriminator knows nothing worth opposing.
        strength = settings.adversary_weight * math.tanh(5 * number / n_steps)
        with mixed_precision(settings, where):
            losses = module.losses(drawn(target, rng, chances), drawn((others,), rng)[0], drawn(source, rng), strength)
        return losses | {"loss": torch.stack(list(losses.values())).sum()}

    train(module, optimiser, lambda rng: ((number, rng) for number in range(n_steps)), step, 1, settings.seed)
    # The running statistics are half the source's.
    examples = np.concatenate([shots.windows.reshape(-1, *others.shape[1:]), others])
    chosen = np.random.default_rng(0).permutation(len(examples))[:N_STATISTICS_EXAMPLES]
    measure_statistics(encoder.cpu(), [torch.as_tensor(examples[chosen])])
    head = module.network.head.cpu().requires_grad_(False)
    return head.weight.T.double().numpy(), head.bias.double().numpy()
