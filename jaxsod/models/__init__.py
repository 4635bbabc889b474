"""The networks, as pure Flax modules."""

from jaxsod.models.network import DECODERS, Network
from jaxsod.models.variables import Variables, frozen_variables, initial_variables, variable_shapes

__all__ = [
    "DECODERS",
    "Network",
    "Variables",
    "frozen_variables",
    "initial_variables",
    "variable_shapes",
]
