import pytest

from jaxsod.config import Config
from jaxsod.config_io import config_names, from_dict, load_config, to_dict, with_overrides
from jaxsod.runs.folder import default_workdir


@pytest.mark.parametrize("name", config_names())
def test_configs_survive_json(name):
    assert from_dict(Config, to_dict(load_config(name)), name) == load_config(name)


def test_overrides_are_typed():
    overrides = {
        "max_steps": "20",
        "data.crop": "None",
        "data.train": "my, pairs",
        "data.test": "('ecssd', 'sod')",
        "data.augment": "",
        "model.width": "32",
        "model.pfem": "false",
        "optimizer.learning_rate": "1e-3",
    }
    config = with_overrides(load_config("aanet"), overrides)
    assert (config.max_steps, config.data.crop, config.data.train) == (20, None, "my, pairs")
    assert (config.data.test, config.data.augment) == (("ecssd", "sod"), ())
    assert (config.model.width, config.model.pfem) == ((32,), False)
    assert config.optimizer.learning_rate == 0.001


@pytest.mark.parametrize(
    ("config", "override", "message"),
    [
        ("aanet", "batchsize=4", "Did you mean batch_size"),
        ("aanet", "learning_rate=1", "Did you mean optimizer.learning_rate"),
        ("aanet", "batch_size=0", "batch_size: Input should be greater than 0"),
        ("aanet", "optimizer.learning_rate=nan", "finite"),
        ("aanet", "data.size=300", "data.size: Input should be a multiple of 32"),
        ("aanet", "data.size=256", "crop (288) must not exceed size (256)"),
        ("aanet", "model.encoder=resnet", "no encoder 'resnet'. Choose from resnet50"),
        ("aanet", "data.validation=duts_te", "is a test set"),
        ("aanet", "accumulate=3", "multiple of accumulate"),
        ("aanet", "batch_size=3", "does not divide among 2 devices"),
        ("aanet_dino", "data.augment=flip,zoom", "cannot follow zoom"),
        ("sdcnet", "model.connections=2,2,4", "the second from 3, 4"),
        ("aanet", "model.train_trunk=true", "has no trunk"),
        ("aanet", "model.width=0", "model.width: Input should be greater than 0"),
        ("aanet", "loss=bce-iou", "must be a sum"),
        ("aanet", "keep=smeasure", "no metric 'smeasure'"),
        ("aanet_dino", "data.scales=0.5,1", "cannot follow scales"),
        ("missing", "seed=1", "one of aanet,"),
    ],
)
def test_mistakes_are_refused_with_the_fix(jaxsod, config, override, message):
    assert message in jaxsod("train", "--config", config, f"--config.{override}", status=1)


def test_only_overrides_that_change_the_result_change_the_folder():
    def folder(**overrides):
        base = load_config("aanet")
        return str(default_workdir("configs/aanet.py", base, with_overrides(base, overrides)))

    assert folder() == folder(log_every=1, seed=0) == "runs/aanet"
    assert len({folder(), folder(seed=1), folder(seed=2)}) == 3
