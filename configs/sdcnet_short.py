"""Full-size SDCNet on the first of ECSSD's ten folds, on a schedule that two cores can finish.

    jaxsod train --config sdcnet_short --data-dir DIR

Only the schedule and the rates differ from the paper's recipe. docs/results.md has its scores.
"""

from jaxsod.config import Config, DataConfig, OptimizerConfig, SDCNetConfig

config = Config(
    model=SDCNetConfig(),
    data=DataConfig(train="ecssd:fold0-train", test=("ecssd:fold0-test",), size=224),
    optimizer=OptimizerConfig(
        name="adam",
        learning_rate=1e-3,
        encoder_rate_scale=0.1,
        warmup=0.04,
        momentum=0.8657,
        beta2=0.9995,
    ),
    epochs=8,
)
