"""The model that ships in the package, on real photos."""

import socket
from pathlib import Path

import numpy as np
import pytest

import jaxsod
from jaxsod import images
from jaxsod.data.catalogue import Catalogue
from jaxsod.data.scenes import scene
from jaxsod.evaluation.models import evaluate
from jaxsod.models.encoders import weights

pytestmark = [pytest.mark.hub, pytest.mark.usefixtures("optimised")]

ROOT = Path(__file__).parents[2]
ASTRONAUT = ROOT / "docs/photos/astronaut.jpg"


@pytest.fixture(scope="module")
def detector():
    return jaxsod.load()


def test_the_package_holds_at_most_15_megabytes():
    assert 0 < sum(path.stat().st_size for path in ROOT.glob("jaxsod/builtin/**/*.*")) < 15e6


def test_it_finds_the_astronaut(detector):
    mask = detector(ASTRONAUT)
    face, suit, wall, flag = mask[120, 225], mask[350, 130], mask[60, 320], mask[60, 30]
    assert min(face, suit) > 0.9
    assert max(wall, flag) < 0.1


@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (205, 195, 170), (60, 110, 190)])
@pytest.mark.parametrize("grain", [0, 3])
def test_a_blank_wall_has_an_empty_mask(detector, colour, grain):
    wall = colour + grain * np.random.default_rng(0).standard_normal((300, 400, 3))
    assert detector(wall.clip(0, 255).astype(np.uint8)).max() < 0.1


def test_an_empty_result_is_reported(jaxsod):
    images.write_png(Path("wall.png"), np.full((300, 400, 3), 200, np.uint8))
    printed = jaxsod("predict", "wall.png", "--out", "r.png", "--output", "cutout", "--crop")
    assert "No salient object was found" in printed
    assert images.read_photo("r.png").alpha.shape == (300, 400)


def test_a_cut_out_is_wholly_opaque_within_and_wholly_clear_without(detector):
    rgba, photo = detector.cutout(ASTRONAUT), images.read_photo(ASTRONAUT).pixels
    assert rgba[300:400, 120:220, 3].min() == 255
    assert not rgba[20:120, 310:350, 3].any()
    np.testing.assert_array_equal(rgba[rgba[..., 3] == 255, :3], photo[rgba[..., 3] == 255])


def test_any_model_may_borrow_the_refiner():
    model = jaxsod.load(ROOT / "tests/fixtures/format-2/export-sdcnet")
    photos, truths = zip(*map(scene, range(10_000, 10_006)), strict=True)
    plain, refined = (jaxsod.score(model(list(photos), refine=r), truths) for r in (None, True))
    assert refined["mae"] < 0.7 * plain["mae"]


def test_it_scores_as_its_card_says(detector, shared_data):
    pairs = Catalogue(shared_data).open("ecssd")
    scores = evaluate(detector, pairs.keeping(i % 40 == 0 for i in range(1000))).scores
    assert scores["s_measure"] > 0.91
    assert scores["mae"] < 0.045


def test_it_works_offline_after_first_use_and_from_a_file(detector, jaxsod, monkeypatch):
    encoder = weights.locate("dinov2_small")
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("used the network"))
    assert "built-in model aanet_dino" in jaxsod("predict", ASTRONAUT, "--out", "cached")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)
    jaxsod("export", "--model", "aanet_dino", "--encoder-weights", encoder, "--out", "model")
    jaxsod("predict", ASTRONAUT, "--model", "model", "--out", "exported")
    for folder in ("cached", "exported"):
        saved = images.read_map(f"{folder}/astronaut.png")
        np.testing.assert_array_equal(saved, images.quantise(detector(ASTRONAUT)))
