"""The bridge paper's method, and the family of pretrained networks that it belongs to."""

from spanwise.methods.model import Method
from spanwise.methods.neural.learning import learn_network
from spanwise.methods.neural.model import NetworkModel
from spanwise.methods.neural.settings import TINY, FitSettings, NetworkSettings

__all__ = ["NEURAL", "TINY", "FitSettings", "NetworkModel", "NetworkSettings", "learn_network"]

NEURAL = (
    Method(
        "simsiam-scconv",
        "The bridge paper's: a self-calibrated encoder, pretrained on other structures without labels.",
        NetworkModel,
        NetworkSettings,
        learn_network,
        "deep",
    ),
)
