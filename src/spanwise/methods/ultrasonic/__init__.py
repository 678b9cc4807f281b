"""Methods for piezoelectric sweeps and bursts."""

from functools import partial

from spanwise.methods.model import Method
from spanwise.methods.ultrasonic.classical import Learner, learn_classical
from spanwise.methods.ultrasonic.committee import learn_committee
from spanwise.methods.ultrasonic.images import CwtVitSettings, ImageModel, ImageSettings, VitSettings, learn_network
from spanwise.methods.ultrasonic.model import StagedModel, StagedSettings, UltrasonicSettings
from spanwise.methods.ultrasonic.networks import DEIT, RESNET, Backbone
from spanwise.methods.ultrasonic.peers import ElapsedModel, EnergyModel, PacketModel, PacketSettings


def _packets(learner: Learner, words: str) -> Method:
    summary = f"Ultrasonic peer: wavelet packet energy, with {words}."
    return Method(f"wpe-{learner}", summary, PacketModel, PacketSettings, partial(learn_classical, learner))


def _network(name: str, summary: str, settings: type[ImageSettings], backbone: Backbone) -> Method:
    return Method(name, summary, ImageModel, settings, partial(learn_network, backbone), extra="deep")


ULTRASONIC = (
    Method(
        "ultrasonic",
        "The default for sweeps and bursts: the wave's loss, delay and distortion against its reference.",
        StagedModel,
        UltrasonicSettings,
        learn_committee,
    ),
    _network(
        "cwt-vit", "The sandstone paper's: DeiT-Small on scalograms, with a frequency module.", CwtVitSettings, DEIT
    ),
    _network("vit-small", "Ultrasonic peer: DeiT-Small on scalograms.", VitSettings, DEIT),
    _network("resnet18", "Ultrasonic peer: ResNet-18 on scalograms.", ImageSettings, RESNET),
    _packets("svm", "an RBF support vector machine"),
    _packets("knn", "nearest neighbours"),
    _packets("forest", "a random forest"),
    Method("energy", "Ultrasonic control: the wave's energy alone.", EnergyModel, StagedSettings, learn_committee),
    Method("elapsed-time", "Ultrasonic control: the clock alone.", ElapsedModel, StagedSettings, learn_committee),
)

__all__ = ["ULTRASONIC", "ImageModel", "StagedModel"]
