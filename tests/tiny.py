"""The smallest network that goes through the real loop."""

import tiny_encoder  # noqa: F401

from jaxsod.config import Config, DataConfig, OptimizerConfig, SDCNetConfig

config = Config(
    model=SDCNetConfig(encoder="two_layers", encoder_width=4, ablation="fcn"),
    data=DataConfig(train="pairs", held_out=3, size=64, augment=("flip",)),
    optimizer=OptimizerConfig(name="sgd", learning_rate=0.05),
    batch_size=4,
    max_steps=12,
    validate_every=4,
    checkpoint_every=2,
    log_every=1,
)
