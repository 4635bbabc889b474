"""The built-in model's refiner, which draws edges at a photo's own resolution.

    jaxsod train --config refiner --data-dir DIR

docs/model-card.md has the commands that make the whole model.
"""

from jaxsod.config import Config, DataConfig, OptimizerConfig, RefinerConfig

config = Config(
    model=RefinerConfig(),
    data=DataConfig(train="duts_tr", size=128, augment=("flip",), composites=0.75),
    optimizer=OptimizerConfig(
        name="muon", learning_rate=4e-3, warmup=0.01, beta2=0.99, weight_decay=0.05, clip_norm=1
    ),
    loss="0.5*bce + l1 + gradient",
    follows="aanet_dino",
    batch_size=16,
    max_steps=10_000,
    validate_every=10_000,
    log_every=100,
    checkpoint_every=1000,
)
