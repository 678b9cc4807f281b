"""The settings of the vibration networks. PyTorch is not imported here, so that listing them is quick."""

from typing import Annotated, Literal

from pydantic import Field, field_validator, model_validator

from spanwise.records.stored import Stored

#: By name, ``module:callable``. Each is called with the settings and gives an `encoders.Encoder`.
ENCODERS = dict.fromkeys(("scconv", "plain", "resnet", "se", "cbam"), "spanwise.nn.encoders:ConvEncoder")
#: By name, ``module:Class`` of a subclass of `objectives.Objective`.
OBJECTIVES = {"simsiam": "spanwise.nn.objectives:SimSiam"}

Augmentation = Literal["shift", "scale", "mask", "noise", "dropout", "mix", "resonances", "stretch"]
PAPER_AUGMENTATIONS: tuple[Augmentation, ...] = ("shift", "scale", "mask", "noise", "dropout")

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NotNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, le=1)]
Decibels = Annotated[float, Field(ge=-100, le=200)]
Width = Annotated[int, Field(ge=2, le=2048, multiple_of=2)]


def _one_of(name: str, choices: list[str]) -> str:
    if name not in choices:
        raise ValueError(f"choose from {', '.join(choices)}")
    return name


class EncoderSettings(Stored):
    encoder: str = Field("scconv", description="The encoder: scconv, plain, resnet, se or cbam.")
    n_inputs: int = Field(6, ge=1, le=128, description="The channels that the encoder takes at once.")
    widths: tuple[Width, ...] = Field((64, 128, 256), min_length=1, max_length=6, description="Each stage's width.")
    depth: int = Field(1, ge=1, le=8, description="Modules in each stage.")
    kernel: int = Field(7, ge=1, le=63, description="The modules' kernel length, odd.")
    reduction: int = Field(4, ge=1, le=64, description="How far the self-calibrating branch is downsampled: r.")
    stem_kernel: int = Field(255, ge=1, le=1025, description="The first convolution's kernel length, odd.")
    stem_stride: int = Field(32, ge=1, le=64, description="The first convolution's stride.")
    n_filters: int = Field(
        512,
        ge=0,
        le=4096,
        description="The stem is a bank of so many filters, whose levels join the features. 0: none.",
    )
    filters: Literal["narrow", "random"] = Field(
        "narrow", description="The bank starts as narrow-band filters at random frequencies, or as random weights."
    )
    precision: Literal["auto", "float32"] = Field(
        "auto", description="auto: compute in bfloat16 where the processor has it."
    )

    @field_validator("encoder")
    @classmethod
    def _known_encoder(cls, name: str) -> str:
        return _one_of(name, list(ENCODERS))

    @field_validator("kernel", "stem_kernel")
    @classmethod
    def _odd(cls, length: int) -> int:
        if not length % 2:
            raise ValueError("it must be odd")
        return length


class AugmentationSettings(Stored):
    augmentations: tuple[Augmentation, ...] = Field(
        ("mix", "resonances"),
        description="The paper's: shift, scale, mask, noise, dropout. Alike in both views: mix, resonances, stretch.",
    )
    view_share: float = Field(
        0.5, ge=0.1, le=1, description="A view's share of the window. At a half or less, two views share no sample."
    )
    shift_share: Share = Field(0.1, description="shift: the largest offset, as a share of the window.")
    scale_range: tuple[Positive, Positive] = Field((0.1, 2.0), description="scale: the log-uniform factor's range.")
    mask_width: Share = Field(0.05, description="mask: its width, as a share of the Nyquist frequency.")
    mask_chance: Share = Field(0.3, description="mask: how often it is applied.")
    mask_range: tuple[Share, Share] = Field(
        (0.01, 0.6), description="mask: where its centre may fall, as shares of the Nyquist frequency."
    )
    noise_snr_db: tuple[Decibels, Decibels] = Field((15, 30), description="noise: the signal-to-noise ratio's range.")
    dropout_range: tuple[Share, Share] = Field((0.05, 0.2), description="dropout: the share of samples set to zero.")
    dropout_burst: int = Field(1, ge=1, description="dropout: how many samples in a row are lost together.")
    n_resonances: int = Field(3, ge=1, le=64, description="resonances: how many narrow bands are changed.")
    resonance_gain: Positive = Field(6, description="resonances: the usual size of a change.")
    stretch_share: float = Field(0.1, ge=0, le=0.5, description="stretch: the largest relative change of frequency.")

    @model_validator(mode="after")
    def _ranges_rise(self) -> "AugmentationSettings":
        for name in ("scale_range", "mask_range", "noise_snr_db", "dropout_range"):
            if getattr(self, name)[0] > getattr(self, name)[1]:
                raise ValueError(f"{name} must be low,high")
        return self


class PretrainingSettings(AugmentationSettings, EncoderSettings):
    objective: str = Field("simsiam", description="What `fit` trains the encoder for; none leaves it random.")
    projector_depth: int = Field(3, ge=1, le=8, description="Layers of the projector.")
    projector_width: Width = Field(256, description="The projector's hidden width.")
    n_projected: Width = Field(128, description="The projector's output width.")
    predictor_width: Width = Field(64, description="The predictor's hidden width.")
    direct_weight: NotNegative = Field(
        10, description="SimSiam: the weight of agreement between the features themselves, with no projector."
    )
    decorrelation: NotNegative = Field(2, description="Within that, the weight of a penalty on correlated features.")
    n_epochs: int = Field(200, ge=1, description="Passes over the source, unless max_steps comes first.")
    max_steps: int | None = Field(250, ge=1, description="The most steps of pretraining. null: no limit.")
    batch_size: int = Field(64, ge=2, le=8192, description="Windows in a step of pretraining.")
    piece_size: int = Field(
        32, ge=2, description="A batch is computed and normalised in pieces of this size, which workers share out."
    )
    optimiser: Literal["lars", "sgd", "adamw"] = Field("adamw", description="The optimiser of pretraining.")
    learning_rate: Positive = Field(0.005, description="The peak learning rate of pretraining.")
    warm_up_share: Share = Field(0.05, description="The share of the steps over which the rate rises to its peak.")
    weight_decay: NotNegative = Field(1e-4, description="On weights, not on biases or normalisation.")
    momentum: float = Field(0.9, ge=0, lt=1, description="Of LARS and SGD.")
    trust: Positive = Field(0.001, description="LARS's trust coefficient.")
    compile: bool = Field(False, description="Use torch.compile, where there is a compiler. It takes a minute or two.")

    @field_validator("objective")
    @classmethod
    def _known_objective(cls, name: str) -> str:
        return _one_of(name, [*OBJECTIVES, "none"])


class TuningSettings(Stored):
    """What `adapt` does to the encoder."""

    tune_epochs: int = Field(0, ge=0, le=10_000, description="Passes over the shots. 0 leaves the encoder frozen.")
    tune_max_steps: int | None = Field(600, ge=1, description="The most steps of fine-tuning. null: no limit.")
    tune_batch_size: int = Field(16, ge=1, description="Windows in a step of fine-tuning.")
    head_rate: Positive = Field(5e-3, description="The learning rate of the head.")
    encoder_rate: NotNegative = Field(5e-4, description="The learning rate of the encoder.")
    tune_weight_decay: NotNegative = Field(5e-5, description="Adam's weight decay in fine-tuning.")
    tune_augmented: bool = Field(False, description="Augment the shots while fine-tuning.")
    validation_share: float = Field(
        0, ge=0, le=0.5, description="The share of each class's shots held out to stop early, from five shots up."
    )
    patience: int = Field(15, ge=1, description="Stop after this many epochs with no better validation loss.")
    statistics: Literal["target", "source", "batch"] = Field(
        "target", description="Batch normalisation's statistics: this structure's, the source's, or each batch's."
    )
