"""SDCNet from MSRA10K, fine-tuned on iCoSeg with augmentation (section 5.5).

    jaxsod train --config sdcnet_msra10k --data-dir DIR
    jaxsod train --config sdcnet_icoseg_finetuned --data-dir DIR

`--init-from` names another run to start from. About 23,000 steps after that run.
"""

from jaxsod.config_io import load_config, with_overrides

config = with_overrides(
    load_config("sdcnet_icoseg_augmented"), {"init_from": "runs/sdcnet_msra10k"}
)
