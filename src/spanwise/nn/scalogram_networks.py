"""Pretrained image networks, cut into a frozen front whose output can be cached and a tail that is trained.

The frequency-aware module is our reading of "Intelligent Monitoring of Shear Damage Evolution at Bonded Sandstone
Interfaces Based on ViT and Piezoelectric Ultrasonic Testing", which describes it without equations.
"""

import copy
import hashlib
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import timm
import torch
from torch import nn
from torch.nn import functional

from spanwise.nn.training import device, seeded
from spanwise.records import SpanwiseError

N_FROZEN_BLOCKS = 10
N_BANDS = 4
PATCH = 16


@dataclass(frozen=True)
class Backbone:
    """A pretrained network. `digest` identifies its weights."""

    network: Any
    digest: str

    @property
    def is_transformer(self) -> bool:
        return hasattr(self.network, "blocks")

    @torch.no_grad()
    def front(self, images: torch.Tensor) -> torch.Tensor:
        """From aligned images of shape (n, 224, 224), what the tail takes."""
        network, x = self.network, images[:, None].expand(-1, 3, -1, -1)
        if self.is_transformer:
            return network.blocks[:N_FROZEN_BLOCKS](network._pos_embed(network.patch_embed(x)))
        return network.forward_intermediates(x, indices=[3], stop_early=True, intermediates_only=True)[0]

    def tail(self, n_classes: int, frequency_module: bool) -> nn.Module:
        """A new copy of the layers that are trained."""
        if self.is_transformer:
            return TransformerTail(self.network, n_classes, frequency_module).requires_grad_().to(device())
        return ResidualTail(self.network, n_classes).requires_grad_().to(device())


@lru_cache(maxsize=2)
def backbone(name: str, weights: str | None = None) -> Backbone:
    """Fetch the weights by timm's name for them, or read them from a file."""
    try:
        with seeded(0):
            overlay = {"file": weights} if weights else None
            network = timm.create_model(name, pretrained=True, num_classes=0, pretrained_cfg_overlay=overlay)
    except Exception as error:
        # The hub's client and the weight readers each raise their own kinds.
        raise SpanwiseError(
            f"{weights or name}: the pretrained weights cannot be loaded ({type(error).__name__}). Connect to the "
            f"Hugging Face hub once, or set `weights` to a copy of timm/{name}'s model.safetensors."
        ) from error
    digest = hashlib.sha256()
    for tensor in network.state_dict().values():
        digest.update(tensor.numpy().tobytes())
    return Backbone(network.eval().requires_grad_(False).to(device()), digest.hexdigest()[:16])


def response_prior(levels_db: torch.Tensor) -> torch.Tensor:
    """Each patch's mean and peak magnitude over the image's peak, before alignment. Shape (n, n_patches, 2)."""
    magnitudes = 10 ** ((levels_db - levels_db.amax(dim=(1, 2), keepdim=True))[:, None] / 20)
    pooled = [pool(magnitudes, PATCH).flatten(1) for pool in (functional.avg_pool2d, functional.max_pool2d)]
    return torch.stack(pooled, dim=-1)


def band_statistics(images: torch.Tensor) -> torch.Tensor:
    """In four equal bands: the mean, the peak, and each one's change between the record's halves. Shape (n, 16)."""
    halves = images.unflatten(1, (N_BANDS, -1)).unflatten(3, (2, -1))
    means, peaks = halves.mean(dim=(2, 4)), halves.amax(dim=(2, 4))
    return torch.cat([means.mean(-1), peaks.amax(-1), means.diff()[..., 0], peaks.diff()[..., 0]], dim=1)


class FrequencyModule(nn.Module):
    """Gates patch tokens by the response prior, and fuses band statistics with the class token."""

    centre: torch.Tensor
    spread: torch.Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        # A gate by feature, since the next layer norm would undo one number for the whole token. It starts open.
        self.gating = nn.Linear(2, width)
        nn.init.zeros_(self.gating.weight)
        nn.init.zeros_(self.gating.bias)
        self.projection = nn.Sequential(nn.Linear(4 * N_BANDS, width), nn.GELU(), nn.LayerNorm(width))
        self.fusion = nn.Linear(2 * width, width)
        self.register_buffer("centre", torch.zeros(4 * N_BANDS))
        self.register_buffer("spread", torch.ones(4 * N_BANDS))

    def standardise_by(self, statistics: torch.Tensor) -> None:
        self.centre.copy_(statistics.mean(dim=0))
        self.spread.copy_(statistics.std(dim=0, correction=0) + 0.02)

    def gate(self, patches: torch.Tensor, prior: torch.Tensor) -> torch.Tensor:
        return patches * (1 + self.gating(prior).tanh())

    def fuse(self, summary: torch.Tensor, statistics: torch.Tensor) -> torch.Tensor:
        return self.fusion(torch.cat([summary, self.projection((statistics - self.centre) / self.spread)], dim=1))


class TransformerTail(nn.Module):
    """The blocks after the frozen ones, and the head. Gives logits, and the class token's last attention."""

    def __init__(self, network: Any, n_classes: int, frequency_module: bool) -> None:
        super().__init__()
        width = network.embed_dim
        self.blocks, self.norm = copy.deepcopy((network.blocks[N_FROZEN_BLOCKS:], network.norm))
        self.frequency = FrequencyModule(width) if frequency_module else None
        self.head = nn.Sequential(nn.Linear(width, width // 2), nn.GELU(), nn.Linear(width // 2, n_classes))

    def forward(
        self, tokens: torch.Tensor, prior: torch.Tensor, statistics: torch.Tensor, share: float = 1.0
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """With `share` under 1, each image keeps that share of its patches, drawn at random."""
        patches = tokens[:, 1:]
        if share < 1:
            drawn = torch.rand(patches.shape[:2], device=tokens.device).argsort(dim=1)
            kept = drawn[:, : max(1, round(share * patches.shape[1])), None]
            patches, prior = patches.take_along_dim(kept, dim=1), prior.take_along_dim(kept, dim=1)
        patches = self.frequency.gate(patches.float(), prior) if self.frequency else patches.float()
        x = self.blocks[:-1](torch.cat([tokens[:, :1].float(), patches], dim=1))
        summary, attention = class_token_block(self.blocks[-1], x)
        summary = self.norm(summary)
        return self.head(self.frequency.fuse(summary, statistics) if self.frequency else summary), attention[:, 1:]


def class_token_block(block: Any, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """``block(x)[:, 0]`` and its attention over the tokens, at a fiftieth of the cost.

    Nothing reads the last block's other tokens. With one query, the keys and values need not be formed either:
    the query goes back through the key weights, and the value weights apply after the average.
    """
    attn, normed = block.attn, block.norm1(x)
    to_query, to_key, to_value = attn.qkv.weight.unflatten(0, (3, attn.num_heads, -1))
    # The key's bias adds the same to every score, so the softmax drops it.
    query_bias, _, value_bias = attn.qkv.bias.unflatten(0, (3, attn.num_heads, -1))
    query = (torch.einsum("bw,hdw->bhd", normed[:, 0], to_query) + query_bias) * attn.scale
    attention = (torch.einsum("bhd,hdw->bhw", query, to_key) @ normed.mT).softmax(dim=-1)
    values = torch.einsum("bhw,hdw->bhd", attention @ normed, to_value) + value_bias
    token = x[:, 0] + attn.proj(values.flatten(1))
    return token + block.mlp(block.norm2(token)), attention.mean(dim=1)


class ResidualTail(nn.Module):
    """A ResNet's last stage and a linear head. Gives logits, and the best class's activation map."""

    frequency = None

    def __init__(self, network: Any, n_classes: int) -> None:
        super().__init__()
        self.stage = copy.deepcopy(network.layer4)
        self.head = nn.Linear(network.num_features, n_classes)

    def forward(self, maps: torch.Tensor, *unused: object) -> tuple[torch.Tensor, torch.Tensor]:
        by_place = self.head(self.stage(maps.float()).flatten(2).mT)
        logits = by_place.mean(dim=1)
        best = by_place.take_along_dim(logits.argmax(dim=1)[:, None, None], dim=2)[..., 0]
        return logits, best - best.amin(dim=1, keepdim=True) + 1e-9
