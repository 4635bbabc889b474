"""The networks, as pure Flax modules."""

from jaxsod.config import AANetConfig, RefinerConfig, SDCNetConfig
from jaxsod.models.aanet import AANet
from jaxsod.models.encoders.encoder import Encoder, Weights
from jaxsod.models.network import Network
from jaxsod.models.refiner import Refiner
from jaxsod.models.sdcnet import SDCNet
from jaxsod.models.variables import (
    Variables,
    frozen_variables,
    initial_variables,
    split_frozen,
    variable_shapes,
)
from jaxsod.registry import register_network

__all__ = [
    "Encoder",
    "Network",
    "Variables",
    "Weights",
    "frozen_variables",
    "initial_variables",
    "split_frozen",
    "variable_shapes",
]

register_network(AANetConfig, AANet)
register_network(SDCNetConfig, SDCNet)
register_network(RefinerConfig, Refiner)
