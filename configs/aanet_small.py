"""A narrow AANet on small images, to see learning on real data without a GPU.

    jaxsod train --config aanet_small --data-dir DIR

docs/results.md has its scores, as the run with ResNet-50.
"""

from jaxsod.config import AANetConfig, Config, DataConfig, OptimizerConfig

config = Config(
    model=AANetConfig(width=(16,)),
    data=DataConfig(train="duts_tr", test=("duts_te", "ecssd"), size=192, augment=("flip",)),
    optimizer=OptimizerConfig(
        name="adam", learning_rate=4e-3, encoder_rate_scale=0.04, warmup=0.05
    ),
    loss="bce_iou",
    max_steps=500,
    log_every=25,
)
