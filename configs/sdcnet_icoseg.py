"""SDCNet with the paper's recipe on iCoSeg: 450 pairs to train on, and the other 193 to test.

    jaxsod train --config sdcnet_icoseg --data-dir DIR

About 2,300 steps.
"""

from jaxsod.config_io import load_config, with_overrides

config = with_overrides(
    load_config("sdcnet"), {"data.train": "icoseg:train", "data.test": ("icoseg:test",)}
)
