"""SDCNet on iCoSeg with augmentation (section 5.5).

    jaxsod train --config sdcnet_icoseg_augmented --data-dir DIR

About 23,000 steps.
"""

from jaxsod.config_io import load_config, with_overrides

config = with_overrides(
    load_config("sdcnet_icoseg"),
    {
        "data.augment": ("flip", "rotate", "shift", "zoom", "brightness"),
        # The paper stores ten views of each photo, so one of its epochs is ten of ours.
        "epochs": 450,
        "validate_every": 500,
    },
)
