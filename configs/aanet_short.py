"""AANet with ResNet-50 and a narrow decoder, on all of DUTS-TR, for two cores.

    jaxsod train --config aanet_short --data-dir DIR

docs/results.md has its scores.
"""

from jaxsod.config import AANetConfig, Config, DataConfig, OptimizerConfig

config = Config(
    model=AANetConfig(width=(8, 16, 32, 64, 64)),
    data=DataConfig(
        train="duts_tr",
        held_out=100,
        test=("duts_te", "ecssd"),
        size=256,
        crop=224,
        augment=("flip",),
    ),
    optimizer=OptimizerConfig(
        name="adam", learning_rate=3e-3, encoder_rate_scale=0.035, warmup=0.03, beta2=0.99
    ),
    loss="edge_weighted + 2*iou",
    max_steps=3300,
    log_every=50,
)
