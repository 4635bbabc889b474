"""The demo's data and schedule, with the network and the loss of mynet.py.

jaxsod train --config config.py --workdir runs/mynet
jaxsod evaluate --plugin mynet.py --model runs/mynet
jaxsod study compare --config config.py --config demo --seeds 0 1
"""

import dataclasses

from mynet import MyNetConfig

from jaxsod.config_io import load_config

config = dataclasses.replace(
    load_config("demo"), model=MyNetConfig(encoder="resnet18"), loss="focal + iou"
)
