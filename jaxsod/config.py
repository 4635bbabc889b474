"""Every setting of an experiment, as typed and validated dataclasses."""

import dataclasses
import itertools
from typing import Annotated, Any, Literal, Self, dataclass_transform, get_args

import pydantic
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from jaxsod import registry

Overrides = dict[str, Any]  # by a field's dotted name

Share = Annotated[float, Field(ge=0, lt=1)]
Side = Annotated[int, Field(gt=0, multiple_of=32)]  # the encoders halve an image five times
Augmentation = Literal["flip", "rotate", "shift", "zoom", "brightness"]
Stage = Literal["first", "closer", "refiner"]  # of a model, in the order in which they run
Ablation = Literal["fcn", "encoder_decoder", "skips", "side_outputs", "full"]

# The six values that `SDCNetConfig.connections` can take (section 4.1.4).
CONNECTION_MODES = tuple(itertools.product((2, 3, 4), (3, 4), (4,)))


@dataclass_transform(kw_only_default=True, frozen_default=True)
def settings[Settings](cls: type[Settings]) -> type[Settings]:
    """Makes a frozen dataclass that checks its fields, and converts them from text."""
    strict = pydantic.ConfigDict(extra="forbid", allow_inf_nan=False, revalidate_instances="always")
    return pydantic.dataclasses.dataclass(cls, config=strict, kw_only=True, frozen=True)  # type: ignore[return-value]


@settings
class ModelConfig:
    """What every network has: an encoder, and a loss weight for each map, the final one first."""

    name: str  # under which the network is registered
    encoder: str = "resnet50"
    # The published encoder's is 64, and others scale it. After a trunk, it is the adapter's.
    encoder_width: PositiveInt = 64
    pretrained: bool = True
    encoder_weights: str | None = None  # a local safetensors file, in place of the download
    train_trunk: bool = False  # of an encoder that has one, such as DINOv2
    loss_weights: tuple[NonNegativeFloat, ...] = (1.0,)
    stage: Stage = "first"  # a later one is given the map so far, as a fourth channel
    # How firmly a closer look is told that map. Below 1, it may take more or less for the object.
    trust: Annotated[float, Field(ge=0, le=1)] = 1.0

    def __post_init__(self) -> None:
        encoder = registry.encoders[self.encoder]
        if self.train_trunk and not encoder.trunk:
            raise ValueError(f"{self.encoder} has no trunk for train_trunk: it is always trained")
        if self.encoder_weights and not encoder.weights:
            raise ValueError(f"{self.encoder} was registered with no way to read encoder_weights")
        if not self.pretrained and (self.encoder_weights or self.has_frozen_trunk):
            raise ValueError("pretrained=false cannot go with encoder_weights or a frozen encoder")
        if self.pretrained and self.encoder_width != 64 and encoder.weights and not encoder.trunk:
            raise ValueError("the pretrained encoder_width is 64: another needs pretrained=false")

    @property
    def has_frozen_trunk(self) -> bool:
        return bool(registry.encoders[self.encoder].trunk) and not self.train_trunk

    @property
    def channels(self) -> int:
        """Of its input."""
        return 3 if self.stage == "first" else 4

    @property
    def is_built_in(self) -> bool:
        """Whether it is all jaxsod's code, which cannot have changed since a result was cached."""
        return registry.networks.is_built_in(self.name) and registry.encoders.is_built_in(
            self.encoder
        )

    def ablation_steps(self) -> dict[str, Overrides]:
        """The trials of `jaxsod study ablation`, by name: overrides of these fields."""
        return {}


@settings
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

    def ablation_steps(self) -> dict[str, Overrides]:
        return {
            name: {"aam_d": step > 0, "aam": step > 1, "pfem": step > 2}
            for step, name in enumerate(("plain", "aam_d", "aam", "pfem"))
        }


@settings
class SDCNetConfig(ModelConfig):
    name: Literal["sdcnet"] = "sdcnet"
    loss_weights: tuple[NonNegativeFloat, ...] = (1.0, 1.0, 1.0, 1.0, 1.0)
    width: PositiveInt = 64  # of the finest decoder stage; each deeper one doubles it
    side_width: PositiveInt = 32
    # The deeper side output that feeds each of side outputs 1, 2 and 3. Number 4 is the deepest.
    connections: tuple[int, int, int] = (2, 3, 4)
    # The ablation of section 4.3.4. Each step includes those before it.
    ablation: Ablation = "full"

    @pydantic.field_validator("connections")
    @classmethod
    def _come_from_deeper(cls, sources: tuple[int, int, int]) -> tuple[int, int, int]:
        if sources not in CONNECTION_MODES:
            raise ValueError("choose the first from 2, 3, 4; the second from 3, 4; the third is 4")
        return sources

    def ablation_steps(self) -> dict[str, Overrides]:
        return {name: {"ablation": name} for name in get_args(Ablation)}


@settings
class RefinerConfig(ModelConfig):
    name: Literal["refiner"] = "refiner"
    encoder: str = "pixels"
    stage: Stage = "refiner"
    patch: Literal[1, 2, 4] = 4  # pixels along a side of its finest cells
    width: Annotated[tuple[PositiveInt, ...], Field(min_length=1, max_length=4)] = (64, 96, 128)


def _as_registered(model: Any) -> ModelConfig:
    """Checks a network's settings against the class that it was registered with."""
    fields = dataclasses.asdict(model) if isinstance(model, ModelConfig) else model
    if not isinstance(fields, dict) or not isinstance(fields.get("name"), str):
        raise ValueError("it must be a network's config, such as AANetConfig()")
    registered = registry.networks[fields["name"]].config
    return pydantic.TypeAdapter(registered).validate_python(fields)


AnyModelConfig = Annotated[ModelConfig, pydantic.PlainValidator(_as_registered)]


@settings
class DataConfig:
    train: str = "duts_tr"  # or several sets, with commas between
    validation: str | None = None  # by default, a seeded slice held out of `train`
    held_out: PositiveInt | None = None  # that slice's size; by default a tenth, up to 500
    test: tuple[str, ...] = ()
    salient: str | None = None  # what your own masks mean, where they cannot show it
    size: Side = 320  # images are resized to this square
    crop: Side | None = None  # training sees a random square of this side
    scales: tuple[PositiveFloat, ...] = ()  # of that square; each batch is resized by one of them
    augment: tuple[Augmentation, ...] = ()
    blanks: Share = 0.0  # generated plain backgrounds with empty masks, per training image
    zoomed: Share = 0.0  # of a first stage's images, those that are cropped to their object
    composites: Share = 0.0  # of the images, those that are pasted together
    cache_features: bool = True  # of a frozen encoder, on disk

    @pydantic.field_validator("train", mode="before")
    @classmethod
    def _accept_a_list(cls, sets: object) -> object:
        return ",".join(map(str, sets)) if isinstance(sets, list | tuple) else sets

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

    def scaled_sides(self) -> list[int]:
        """The side of a batch at each of `scales`, to the nearest that the encoders take."""
        return [32 * max(round((self.crop or self.size) * scale / 32), 1) for scale in self.scales]


@settings
class OptimizerConfig:
    name: Literal["sgd", "adam", "muon"] = "sgd"
    learning_rate: PositiveFloat = 0.05  # the peak
    encoder_rate_scale: NonNegativeFloat = 1.0  # the encoder's rate, as a multiple of that
    schedule: Literal["linear", "cosine", "polynomial", "steps"] = "linear"
    power: PositiveFloat = 0.9  # of "polynomial"
    warmup: Share = 0.0  # of the run
    drops: tuple[Share, ...] = ()  # "steps" divides the rate by 10 at these shares of the run
    momentum: Share = 0.9  # Adam's beta 1
    beta2: Share = 0.999
    weight_decay: NonNegativeFloat = 0.0
    clip_norm: PositiveFloat | None = None  # the most that the whole gradient's norm may be
    fine_tune_rate_scale: PositiveFloat = 1.0  # the rate's multiple in a run with `init_from`

    def for_fine_tuning(self) -> Self:
        rate = self.learning_rate * self.fine_tune_rate_scale
        return dataclasses.replace(self, learning_rate=rate)


@settings
class Config:
    model: AnyModelConfig
    data: DataConfig = dataclasses.field(default_factory=DataConfig)
    optimizer: OptimizerConfig = dataclasses.field(default_factory=OptimizerConfig)
    loss: str = "bce"  # a registered loss, or a weighted sum such as "bce + 0.5*ssim"
    ema: Share = 0.0  # the model is an average of the weights that decays by this at each step
    batch_size: PositiveInt = 8  # images in one update, over all devices
    accumulate: PositiveInt = 1  # passes that share that batch, to save memory
    epochs: PositiveInt = 30
    max_steps: PositiveInt | None = None  # replaces `epochs`
    validate_every: PositiveInt | None = None  # steps; by default, an epoch
    keep: str = "last"  # the run's model: that, the "best" by loss, or the best by this metric
    init_from: str | None = None  # the model to fine-tune
    follows: str | None = None  # the model that a later stage joins; by default, `init_from`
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
        if self.model.stage == "first" and self.follows:
            raise ValueError("follows is for a later model.stage")
        if self.model.stage != "first" and (self.data.scales or self.data.zoomed):
            raise ValueError("data.scales and data.zoomed are for a first stage")
        if self.model.stage != "first" and not (self.follows or self.init_from):
            raise ValueError(f"the stage {self.model.stage} needs a model that it `follows`")
        return self


# These leave the trained weights as they are, so they may change when a run resumes.
FREE_FIELDS = frozenset({"log_every", "checkpoint_every", "data.test", "model.trust"})
