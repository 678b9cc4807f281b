"""The baselines' settings: the pretrained networks', with other defaults and with what each objective adds."""

from typing import Any, ClassVar, Literal

from pydantic import Field, model_validator

from spanwise.methods.neural.settings import FitSettings, NetworkSettings
from spanwise.methods.windowed import WindowedSettings
from spanwise.nn.baselines.settings import Contrast, Episodes, InnerSteps, Masking, Momentum, Queue, Redundancy
from spanwise.nn.settings import NotNegative, Positive
from spanwise.records.stored import Stored


def _default(name: str, value: Any) -> Any:
    """The networks' field, with its limits and description, under another default."""
    field = NetworkSettings.model_fields[name]
    changed = Field(value, description=field.description)
    changed.metadata = list(field.metadata)
    return changed


class BaselineSettings(NetworkSettings):
    #: Where this method departs from the rest of the paper's preset.
    under_paper: ClassVar[dict[str, Any]] = {}

    encoder: str = _default("encoder", "plain")

    @model_validator(mode="before")
    @classmethod
    def _before_the_preset(cls, given: Any) -> Any:
        return cls.under_paper | given if given.get("preset") == "paper" else given

    def of_fit(self) -> FitSettings:
        """An objective's own settings are read by `fit` too."""
        own = {name: value for name, value in self if name in _ObjectiveSettings.model_fields}
        return _ObjectiveSettings(**own)


class _Sampling(Stored):
    n_source_examples: int = Field(256, ge=2, le=100_000, description="How many of the source's the model keeps.")


class _ObjectiveSettings(Contrast, Momentum, Queue, Redundancy, Masking, Episodes, InnerSteps, _Sampling, FitSettings):
    pass


class CnnSettings(BaselineSettings):
    # The paper's slow rate is for a pretrained encoder. A new one learns at the head's.
    under_paper = {"statistics": "batch", "encoder_rate": 5e-4}  # noqa: RUF012

    objective: Literal["none"] = Field("none", description="It is trained on the shots alone.")
    head: Literal["ridge", "softmax"] = _default("head", "softmax")
    tune_epochs: int = _default("tune_epochs", 40)
    statistics: Literal["target", "source", "batch"] = _default("statistics", "batch")


class ResNetSettings(CnnSettings):
    encoder: str = _default("encoder", "resnet18")


class SupervisedSettings(BaselineSettings):
    objective: Literal["supervised"] = Field("supervised", description="Cross-entropy on the source's labels.")
    head: Literal["ridge", "softmax"] = _default("head", "softmax")
    tune_epochs: int = _default("tune_epochs", 40)


class AdversarialSettings(_Sampling, CnnSettings):
    objective: Literal["none"] = Field("none", description="It is trained in `adapt`, on source and target together.")
    adversary_weight: NotNegative = Field(0.3, description="What the discriminator's reversed gradient rises to.")


class ProtoNetSettings(Episodes, BaselineSettings):
    under_paper = {"head": "prototypes", "tune_epochs": 0, "batch_size": 50}  # noqa: RUF012

    objective: Literal["prototypes"] = Field("prototypes", description="Episodes drawn from the source's labels.")
    head: Literal["prototypes"] = Field("prototypes", description="The nearest class mean.")  # type: ignore[assignment]
    tune_epochs: Literal[0] = Field(0, description="The encoder stays as the episodes left it.")


class MamlSettings(InnerSteps, Episodes, BaselineSettings):
    under_paper = {"head": "inner", "tune_epochs": 0, "batch_size": 50}  # noqa: RUF012

    objective: Literal["maml"] = Field("maml", description="Episodes drawn from the source's labels.")
    head: Literal["inner"] = Field("inner", description="The one that the inner steps train.")  # type: ignore[assignment]
    tune_epochs: Literal[0] = Field(0, description="The inner steps take the place of fine-tuning.")
    # A step costs about as much as ten of SimSiam's.
    max_steps: int | None = _default("max_steps", 100)
    batch_size: int = _default("batch_size", 30)


class SimClrSettings(Contrast, BaselineSettings):
    under_paper = {"batch_size": 512}  # noqa: RUF012

    objective: Literal["simclr"] = Field("simclr", description="NT-Xent between two views.")


class MoCoSettings(Contrast, Momentum, Queue, BaselineSettings):
    objective: Literal["moco"] = Field("moco", description="Contrast with a momentum encoder's keys.")


class ByolSettings(Momentum, BaselineSettings):
    objective: Literal["byol"] = Field("byol", description="Predict a momentum encoder's view.")


class BarlowSettings(Redundancy, BaselineSettings):
    objective: Literal["barlow-twins"] = Field("barlow-twins", description="Decorrelate two views' features.")


class FaultFormerSettings(Masking, BaselineSettings):
    # LARS is made for networks with batch normalisation; transformers are trained with AdamW.
    under_paper = {"optimiser": "adamw", "learning_rate": 1e-3}  # noqa: RUF012

    encoder: str = _default("encoder", "transformer")
    objective: Literal["masked"] = Field("masked", description="Reconstruct hidden patches.")
    learning_rate: float = _default("learning_rate", 1e-3)
    # Whitening takes away what one patch says about the next, and so do long patches.
    whiten: bool = _default("whiten", False)
    stem_stride: int = _default("stem_stride", 8)
    head: Literal["ridge", "softmax"] = _default("head", "softmax")
    tune_epochs: int = _default("tune_epochs", 40)
    max_steps: int | None = _default("max_steps", 300)


class ModalSettings(WindowedSettings):
    n_modes: int = Field(6, ge=1, le=30, description="How many natural frequencies are followed, at most.")
    n_components: int = Field(20, ge=1, le=100, description="The dimension of the shared space.")
    alignment_penalty: Positive = Field(0.1, description="JDA's regularisation. Less brings the domains closer.")
    n_iterations: int = Field(10, ge=1, le=100, description="The most rounds of pseudo-labels.")
