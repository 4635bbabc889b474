"""SDCNet with the paper's recipe: ResNet-50, the first of ECSSD's ten folds, 45 epochs of Adam.

    jaxsod train --config sdcnet --data-dir DIR

4,557 steps, on the 810 pairs that are not held out.
"""

from jaxsod.config import Config, DataConfig, OptimizerConfig, SDCNetConfig

config = Config(
    model=SDCNetConfig(),
    data=DataConfig(train="ecssd:fold0-train", test=("ecssd:fold0-test",), size=224),
    optimizer=OptimizerConfig(
        name="adam",
        learning_rate=0.0022,
        momentum=0.8657,
        beta2=0.9995,
        schedule="steps",
        drops=(30 / 45, 40 / 45),
    ),
    batch_size=8,
    epochs=45,
    keep="best",
)
