"""The bridge paper's thirteen baselines."""

from collections.abc import Callable
from typing import Any

from spanwise.methods.baselines import settings
from spanwise.methods.baselines.adversarial import AdversarialModel, learn_adversarially
from spanwise.methods.baselines.alignment import learn_jda, learn_ms_da
from spanwise.methods.baselines.modal import ModalModel
from spanwise.methods.baselines.networks import learn_maml, learn_pretrained, learn_protonet
from spanwise.methods.model import Method
from spanwise.methods.neural import NetworkModel, NetworkSettings, learn_network
from spanwise.nn.settings import ENCODERS, OBJECTIVES

ENCODERS |= {
    "resnet18": "spanwise.nn.baselines.resnet:ResNet18",
    "transformer": "spanwise.nn.baselines.masked:Transformer",
}
OBJECTIVES |= {
    "supervised": "spanwise.nn.baselines.labelled:Supervised",
    "prototypes": "spanwise.nn.baselines.labelled:Prototypical",
    "maml": "spanwise.nn.baselines.labelled:MAML",
    "simclr": "spanwise.nn.baselines.contrastive:SimCLR",
    "moco": "spanwise.nn.baselines.contrastive:MoCo",
    "byol": "spanwise.nn.baselines.contrastive:BYOL",
    "barlow-twins": "spanwise.nn.baselines.contrastive:BarlowTwins",
    "masked": "spanwise.nn.baselines.masked:MaskedReconstruction",
}


def _network(
    name: str, summary: str, chosen: type[NetworkSettings], learn: Callable[..., Any] = learn_pretrained
) -> Method:
    return Method(name, f"Baseline: {summary}", NetworkModel, chosen, learn, "deep")


def _modal(name: str, summary: str, learn: Callable[..., Any]) -> Method:
    return Method(name, f"Baseline: {summary}", ModalModel, settings.ModalSettings, learn)


BASELINES = (
    _network("cnn", "a plain convolutional network, trained on the shots.", settings.CnnSettings, learn_network),
    _network("resnet1d", "ResNet-18, trained on the shots.", settings.ResNetSettings, learn_network),
    _network("supervised-transfer", "trained on a source's labels, then fine-tuned.", settings.SupervisedSettings),
    _modal("jda", "joint distribution adaptation of natural frequencies, from a labelled source.", learn_jda),
    Method(
        "mt-dann",
        "Baseline: a multi-task network that hides which structure a window is from. It needs a labelled source.",
        AdversarialModel,
        settings.AdversarialSettings,
        learn_adversarially,
        "deep",
    ),
    _network("protonet", "prototypes, after episodes on a source's labels.", settings.ProtoNetSettings, learn_protonet),
    _network("maml", "five gradient steps, after episodes on a source's labels.", settings.MamlSettings, learn_maml),
    _network("simclr", "pretrained to tell a window's other view from the batch.", settings.SimClrSettings),
    _network("moco", "pretrained against a momentum encoder and a queue.", settings.MoCoSettings),
    _network("byol", "pretrained to predict a momentum encoder.", settings.ByolSettings),
    _network("barlow-twins", "pretrained for features that agree and are uncorrelated.", settings.BarlowSettings),
    _network("faultformer", "a transformer, pretrained to fill in hidden patches.", settings.FaultFormerSettings),
    _modal("ms-da", "natural frequencies of several labelled sources, aligned by their healthy state.", learn_ms_da),
)
