"""The built-in model: a narrow AANet on a frozen DINOv2-S. docs/model-card.md has its scores.

    jaxsod train --config aanet_dino --data-dir DIR

On two cores, about 20 minutes to cache 23 GB of features and 40 to train. To fine-tune it:

    jaxsod train --config aanet_dino --init-from aanet_dino --config.data.train=my_pairs
"""

from jaxsod.config import AANetConfig, Config, DataConfig, OptimizerConfig

config = Config(
    model=AANetConfig(
        encoder="dinov2_small",
        encoder_width=128,
        width=(16, 32, 64),
        loss_weights=(1.0, 0.5),
    ),
    data=DataConfig(
        train="duts_tr", test=("duts_te", "ecssd"), size=352, augment=("flip",), blanks=0.015
    ),
    optimizer=OptimizerConfig(
        name="muon",
        learning_rate=4e-3,
        warmup=0.02,
        beta2=0.99,
        weight_decay=0.1,
        fine_tune_rate_scale=0.4,
    ),
    loss="edge_weighted",
    epochs=4,
    log_every=50,
)
