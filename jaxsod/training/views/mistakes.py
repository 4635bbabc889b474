"""The map that an earlier stage might have drawn, made from the true alpha."""

from typing import NamedTuple

import cv2
import numpy as np

from jaxsod.images import Grey, Rgb, hints
from jaxsod.training.views.dice import Dice, Plane, blur


class Roughness(NamedTuple):
    cells: tuple[float, float]  # the least and most pixels that one of the map's own covers
    doubts: float  # patches that it is unsure of, on average
    silence: float  # the chance that it says nothing, so that a stage keeps its own judgement
    distraction: float  # the chance that it is less sure wherever the photo has detail


OF_OBJECTS = Roughness((5, 16), doubts=3, silence=0.3, distraction=0)
OF_EDGES = Roughness((1.6, 12), doubts=0.5, silence=0, distraction=0.8)


def earlier_map(photo: Rgb, mask: Grey, roughness: Roughness, dice: Dice) -> Grey:
    """As a hint."""
    if roughness.silence and dice.chance(roughness.silence):
        return hints.encode(np.zeros(mask.shape, np.float32))
    side = max(round(dice.side / dice.scale(*roughness.cells)), 8)
    truth = _shrunk(mask, side) / np.float32(255)
    seen = _shrunk(_simplified(mask, (0.9, 1), dice), side) / np.float32(255)
    coarse = _warped(_simplified(seen, (0.4, 0.85), dice), dice)
    coarse = blur(coarse, dice.between(0.2, 0.9))
    if dice.chance(0.4):  # some stretches of an edge are vaguer than others
        vague = dice.clouds(4, side).clip(0, 1)
        coarse += vague * (blur(coarse, dice.between(1, 2.5)) - coarse)

    floor = dice.scale(3e-4, 1e-2)
    logits = dice.scale(0.9, 2.2) * np.log((coarse + floor) / (1 - coarse + floor))
    logits += dice.about_zero(0.5) + dice.between(0, 0.9) * dice.clouds(side // 3 + 2, side)
    logits = logits.clip(-hints.SURE, hints.SURE)
    colours = _shrunk(photo, side).astype(np.float32)
    if roughness.distraction and dice.chance(roughness.distraction):
        logits = _distracted(logits, colours, dice)
    for _ in range(dice.rng.poisson(roughness.doubts)):
        logits = _doubted(logits, truth, colours, dice)
    return hints.encode(cv2.resize(logits, mask.shape))


def _shrunk(pixels: np.ndarray, side: int) -> np.ndarray:
    return cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)


def _simplified(truth: np.ndarray, strengths: tuple[float, float], dice: Dice) -> np.ndarray:
    """Networks lose thin parts and fill small gaps: strands wholly, and wider ones in part."""
    for operation, share in ((cv2.MORPH_OPEN, 0.4), (cv2.MORPH_CLOSE, 0.3)):
        if dice.chance(share):
            simple = cv2.morphologyEx(truth, operation, np.ones((3, 3), np.uint8))
            strength = dice.between(*strengths)
            truth = cv2.addWeighted(simple, strength, truth, 1 - strength, 0)
    return truth


def _warped(truth: Plane, dice: Dice) -> Plane:
    side, drift = len(truth), dice.scale(0.08, 0.6)
    across_and_down = np.indices(truth.shape, np.float32)[::-1]
    x, y = (axis + drift * dice.clouds(side // 5 + 2, side) for axis in across_and_down)
    return cv2.remap(truth, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _distracted(logits: Plane, colours: np.ndarray, dice: Dice) -> Plane:
    """Otherwise every dip in a hint would be a true thin part, and a stage would draw them all."""
    detail = np.linalg.norm(colours - blur(colours, dice.scale(1, 5)), axis=-1)
    if dice.chance(0.5):  # or wherever it has the other side's colour
        means = [
            colours[side].sum(axis=0) / max(side.sum(), 1) for side in (logits > 0, logits < 0)
        ]
        ours, theirs = (np.linalg.norm(colours - mean, axis=-1) for mean in means)
        detail = ((ours - theirs) * np.sign(logits)).clip(min=0)
    strength = blur(np.tanh(detail / dice.scale(10, 60)), dice.scale(0.3, 1.5))
    strength *= (0.75 + 0.35 * dice.clouds(4, len(logits))).clip(0, 1)
    return logits * (1 - dice.between(0.2, 0.85) * strength)


def _doubted(logits: Plane, truth: Plane, colours: np.ndarray, dice: Dice) -> Plane:
    """Real mistakes follow the photo, so this one covers a patch of one colour beside the edge."""
    side, is_object = len(truth), dice.chance(0.5)
    own = truth if is_object else 1 - truth
    reach = side * dice.scale(0.05, 0.45)
    row, column = dice.pixel((own > 0.7) & (blur(own, max(reach / 3, 1)) < 0.9))
    y, x = np.indices(truth.shape, np.float32)
    distance = np.hypot(y - row, x - column) / reach + 0.25 * dice.clouds(5, side)
    unlike = np.linalg.norm(colours - colours[row, column], axis=-1) / dice.scale(25, 250)
    patch = blur((3 * (1 - np.maximum(distance, unlike))).clip(0, 1) * own, 0.6)

    # With this variance, the logit is as often right as it claims.
    evidence = dice.between(0.2, 2.5)
    noise = 0.85 * dice.about_zero(1) + 0.5 * dice.clouds(side // 6 + 2, side)
    claim = (evidence + (2 * evidence) ** 0.5 * noise) * (1 if is_object else -1)
    return logits + patch * (claim - logits)
