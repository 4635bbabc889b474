"""SDCNet with the paper's recipe on MSRA10K: 6,000 pairs to train on, and 4,000 to test.

    jaxsod train --config sdcnet_msra10k --data-dir DIR

About 31,000 steps.
"""

from jaxsod.config_io import load_config, with_overrides

config = with_overrides(
    load_config("sdcnet"), {"data.train": "msra10k:train", "data.test": ("msra10k:test",)}
)
