"""A narrow SDCNet on small images of ECSSD's first fold, to try the studies without a GPU.

    jaxsod study ablation --config sdcnet_small --data-dir DIR

docs/results.md has the five trials' scores. The last is this config.
"""

from jaxsod.config import Config, DataConfig, OptimizerConfig, SDCNetConfig

config = Config(
    model=SDCNetConfig(encoder="resnet18", width=16, side_width=16),
    data=DataConfig(train="ecssd:fold0-train", test=("ecssd:fold0-test",), size=128),
    optimizer=OptimizerConfig(name="adam", learning_rate=3e-3, encoder_rate_scale=0.1, warmup=0.05),
    epochs=3,
    log_every=20,
)
