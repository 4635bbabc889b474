"""The built-in model's closer look: its first stage, taught to redraw a crop around the object.

    jaxsod train --config closer --data-dir DIR

docs/model-card.md has the commands that make the whole model.
"""

from dataclasses import replace

from jaxsod.config_io import load_config

first = load_config("aanet_dino")
config = replace(
    first,
    model=replace(first.model, stage="closer", trust=0.25),
    data=replace(first.data, augment=(), blanks=0, composites=0.3),
    optimizer=replace(first.optimizer, fine_tune_rate_scale=0.6),
    init_from="aanet_dino",
    epochs=2,
    validate_every=10_000,
)
