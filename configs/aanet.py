"""AANet with the paper's recipe: ResNet-50, DUTS-TR, 30 epochs of SGD.

    jaxsod train --config aanet --data-dir DIR

About 37,600 steps: a job for a GPU.
"""

from jaxsod.config import AANetConfig, Config, DataConfig, OptimizerConfig

config = Config(
    model=AANetConfig(),
    data=DataConfig(
        train="duts_tr",
        test=("duts_te", "ecssd", "pascal_s", "dut_omron", "hku_is", "sod"),
        size=320,
        crop=288,
        augment=("flip",),
    ),
    # The paper gives no rates. These are GCPANet's, whose recipe is otherwise the same.
    optimizer=OptimizerConfig(
        name="sgd",
        learning_rate=0.05,
        encoder_rate_scale=0.1,
        schedule="linear",
        warmup=0.1,
        momentum=0.9,
        weight_decay=5e-4,
    ),
    batch_size=8,
    epochs=30,
    keep="last",
)
