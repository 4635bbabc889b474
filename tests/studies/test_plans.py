import dataclasses

import numpy as np
import pytest

from jaxsod.config_io import load_config, with_overrides
from jaxsod.studies import plans


def configs(plan, config):
    return [with_overrides(config, overrides) for overrides in plan(config).trials.values()]


def test_the_search_draws_from_twenty_different_cells():
    settings = [trial.optimizer for trial in configs(plans.search, load_config("sdcnet"))]
    cells = {
        (
            np.digitize(adam.learning_rate, (0.0001, 0.001, 0.01, 0.1)),
            np.digitize(adam.momentum, (0.7, 0.8, 0.9, 1)),
            np.digitize(adam.beta2, (0.9, 0.99, 0.999, 0.9999)),
        )
        for adam in settings
    }
    assert len(cells) == len(settings) == 20
    assert set(np.ravel(list(cells))) == {1, 2, 3}


def test_more_draws_keep_the_earlier_ones():
    few, all_27 = (plans.search(load_config("sdcnet"), draws).trials for draws in (3, 27))
    assert few.items() <= all_27.items()
    assert few["draw01"]["optimizer.learning_rate"] == 0.06498


def test_aanets_ladder_adds_one_module_at_a_time():
    config = load_config("aanet")
    ladder = configs(plans.ablation, config)
    steps = [(trial.model.aam_d, trial.model.aam, trial.model.pfem) for trial in ladder]
    assert steps == [(0, 0, 0), (1, 0, 0), (1, 1, 0), (1, 1, 1)]
    assert ladder[-1] == config


@pytest.mark.parametrize(
    ("train", "whole"),
    [("ecssd:fold3-train", "ecssd"), ("msra10k:train", "msra10k:train"), ("mine", "mine")],
)
def test_cross_validation_folds_the_whole_set_and_never_a_test_split(train, whole):
    config = with_overrides(load_config("sdcnet"), {"data.train": train, "data.test": "sod"})
    last = configs(plans.cross_validation, config)[-1].data
    assert (last.train, last.test) == (f"{whole}:fold9of10-train", (f"{whole}:fold9of10-test",))


def test_local_weights_go_only_to_their_own_encoder():
    config = with_overrides(load_config("sdcnet"), {"model.encoder_weights": "mine"})
    models = [dataclasses.asdict(trial.model) for trial in configs(plans.backbones, config)]
    assert [(m["encoder"], m["pretrained"], m["encoder_weights"]) for m in models] == [
        ("vgg16", False, None),
        ("vgg16", True, None),
        ("resnet50", False, None),
        ("resnet50", True, "mine"),
    ]
