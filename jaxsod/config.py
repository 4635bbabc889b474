"""Every setting of an experiment, as typed and validated dataclasses."""

import dataclasses
import itertools
from typing import Annotated, Literal, Self

import pydantic
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

_STRICT = pydantic.ConfigDict(extra="forbid", allow_inf_nan=False, revalidate_instances="always")

Share = Annotated[float, Field(ge=0, lt=1)]
Side = Annotated[int, Field(gt=0, multiple_of=32)]  # the encoders halve an image five times
Augmentation = Literal["flip", "rotate", "shift", "zoom", "brightness"]

# The six values that `SDCNetConfig.connections` can take (section 4.1.4).
CONNECTION_MODES = tuple(itertools.product((2, 3, 4), (3, 4), (4,)))


@dataclass(config=_STRICT, kw_only=True, frozen=True)
class ModelConfig:
    """What every network has: an encoder, and a loss weight for each map, the final one first."""

    name: str  # a key of `jaxsod.models.DECODERS`
    encoder: Literal["resnet50", "resnet18", "vgg16", "dinov2_small"] = "resnet50"
    encoder_width: PositiveInt = 64  # of its first layer; of the adapter, for a frozen encoder
    pretrained: bool = True
    encoder_weights: str | None = None  # a local safetensors file, in place of the download
    loss_weights: tuple[NonNegativeFloat, ...] = (1.0,)
    refine: bool = False  # whether its maps of large photos have their edges refined by default

    def __post_init__(self) -> None:
        frozen = self.encoder == "dinov2_small"
        if not self.pretrained and (self.encoder_weights or frozen):
            raise ValueError("pretrained=false cannot go with encoder_weights or a frozen encoder")
        if self.pretrained and self.encoder_width != 64 and not frozen:
            raise ValueError("the pretrained encoder_width is 64: another needs pretrained=false")


@dataclass(config=_STRICT, kw_only=True, frozen=True)
class AANetConfig(ModelConfig):
    name: Literal["aanet"] = "aanet"
    loss_weights: tuple[NonNegativeFloat, ...] = (1.0, 0.5, 0.25, 0.125)
    # PFEM's channels: one number for all encoder maps, or one for each from fine to coarse.
    width: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (128,)
    pfem_join: Literal["add", "concat"] = "add"
    # The ablation of Table 7.
    aam_d: bool = True
    aam: bool = True
    pfem: bool = True

    @pydantic.field_validator("width", mode="before")
    @classmethod
    def _accept_one_number(cls, width: object) -> object:
        return (width,) if isinstance(width, int) else width


@dataclass(config=_STRICT, kw_only=True, frozen=True)
class SDCNetConfig(ModelConfig):
    name: Literal["sdcnet"] = "sdcnet"
    loss_weights: tuple[NonNegativeFloat, ...] = (1.0, 1.0, 1.0, 1.0, 1.0)
    width: PositiveInt = 64  # of the finest decoder stage; each deeper one doubles it
    side_width: PositiveInt = 32
    # The deeper side output that feeds each of side outputs 1, 2 and 3. Number 4 is the deepest.
    connections: tuple[int, int, int] = (2, 3, 4)
    # The ablation of section 4.3.4. Each step includes those before it.
    ablation: Literal["fcn", "encoder_decoder", "skips", "side_outputs", "full"] = "full"

    @pydantic.field_validator("connections")
    @classmethod
    def _come_from_deeper(cls, sources: tuple[int, int, int]) -> tuple[int, int, int]:
        if sources not in CONNECTION_MODES:
            raise ValueError("choose the first from 2, 3, 4; the second from 3, 4; the third is 4")
        return sources


AnyModelConfig = Annotated[AANetConfig | SDCNetConfig, Field(discriminator="name")]


@dataclass(config=_STRICT, kw_only=True, frozen=True)
class DataConfig:
    train: str = "duts_tr"
    validation: str | None = None  # by default, a seeded slice held out of `train`
    held_out: PositiveInt | None = None  # that slice's size; by default a tenth, up to 500
    test: tuple[str, ...] = ()
    salient: str | None = None  # what your own masks mean, where they cannot show it
    size: Side = 320  # images are resized to this square
    crop: Side | None = None  # training sees a random square of this side
    augment: tuple[Augmentation, ...] = ()
    blanks: Share = 0.0  # generated plain backgrounds with empty masks, per training image
    cache_features: bool = True  # of a frozen encoder, on disk

    @pydantic.model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.crop and self.crop > self.size:
            raise ValueError(f"crop ({self.crop}) must not exceed size ({self.size}): lower it")
        if self.validation in self.test:
            raise ValueError(
                f"{self.validation} is a test set, so it must not choose the checkpoint: "
                "leave validation unset to hold out a slice of the training set"
            )
        return self


@dataclass(config=_STRICT, kw_only=True, frozen=True)
class OptimizerConfig:
    name: Literal["sgd", "adam", "muon"] = "sgd"
    learning_rate: PositiveFloat = 0.05  # the peak
    encoder_rate_scale: NonNegativeFloat = 1.0  # the encoder's rate, as a multiple of that
    schedule: Literal["linear", "steps"] = "linear"
    warmup: Share = 0.0  # of the run
    drops: tuple[Share, ...] = ()  # "steps" divides the rate by 10 at these shares of the run
    momentum: Share = 0.9  # Adam's beta 1
    beta2: Share = 0.999
    weight_decay: NonNegativeFloat = 0.0
    fine_tune_rate_scale: PositiveFloat = 1.0  # the rate's multiple in a run with `init_from`

    def for_fine_tuning(self) -> Self:
        rate = self.learning_rate * self.fine_tune_rate_scale
        return dataclasses.replace(self, learning_rate=rate)


@dataclass(config=_STRICT, kw_only=True, frozen=True)
class Config:
    model: AnyModelConfig
    data: DataConfig = dataclasses.field(default_factory=DataConfig)
    optimizer: OptimizerConfig = dataclasses.field(default_factory=OptimizerConfig)
    loss: Literal["bce", "bce_iou", "edge_weighted"] = "bce"
    batch_size: PositiveInt = 8  # images in one update, over all devices
    accumulate: PositiveInt = 1  # passes that share that batch, to save memory
    epochs: PositiveInt = 30
    max_steps: PositiveInt | None = None  # replaces `epochs`
    validate_every: PositiveInt | None = None  # steps; by default, an epoch
    keep: Literal["last", "best"] = "last"  # which checkpoint is the run's model
    init_from: str | None = None  # the model to fine-tune
    seed: NonNegativeInt = 0
    dtype: Literal["auto", "float32", "bfloat16"] = "auto"
    log_every: PositiveInt = 10
    checkpoint_every: PositiveInt = 500

    @pydantic.model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.batch_size % self.accumulate:
            raise ValueError(
                f"batch_size ({self.batch_size}) must be a multiple of "
                f"accumulate ({self.accumulate})"
            )
        return self


# These leave the trained weights as they are, so they may change when a run resumes.
FREE_FIELDS = frozenset({"log_every", "checkpoint_every", "data.test", "model.refine"})
