"""The built-in model: a narrow AANet on a frozen DINOv2-S."""

from jaxsod.config import AANetConfig, Config, DataConfig, OptimizerConfig

config = Config(
    model=AANetConfig(
        encoder="dinov2_small", encoder_width=128, width=(16, 32, 64), loss_weights=(1.0, 0.5)
    ),
    data=DataConfig(train="duts_tr", test=("duts_te", "ecssd"), size=352, augment=("flip",)),
    optimizer=OptimizerConfig(
        name="muon", learning_rate=3e-3, warmup=0.03, beta2=0.99, weight_decay=0.05
    ),
    loss="bce_iou",
    epochs=6,
)
