"""An object pasted on a new background, so that its alpha is known exactly."""

from collections.abc import Callable

import cv2
import numpy as np

from jaxsod.training.views import fine_parts
from jaxsod.training.views.dice import Colours, Dice, Plane, blur, flat, in_colour, mix

Scenery = Callable[[], Colours]  # gives some part of another photo

_FINE_PARTS = ("hair", "rods", "holes", "plain")


def whole_object(
    photo: Colours, mask: Plane, scenery: Scenery, dice: Dice
) -> tuple[Colours, Plane]:
    """The object as in a studio or against a backdrop, at times with fur or thin parts."""
    alpha = _smoothed(mask, dice.between(0.8, 1.5), inset=0.1)
    front = _spread(photo, alpha, dice)
    back = _studio(dice) if dice.chance(0.55) else blur(scenery(), dice.scale(0.7, 6))
    if dice.chance(0.25):
        back = _camouflaged(back, front, alpha, dice)
    if dice.chance(0.4):
        back = _lettered(back, dice)
    if dice.chance(0.7):
        back = _shadowed(back, alpha, dice, reach=0.03)
    kind = dice.rng.choice(_FINE_PARTS, p=[0.2, 0.08, 0.1, 0.62])
    front, alpha = _with_fine_parts(front, alpha, kind, dice)
    return front + back * in_colour(1 - alpha), alpha


def beside(
    photo: Colours, mask: Plane, other: Colours, other_mask: Plane, dice: Dice
) -> tuple[Colours, Plane]:
    """Two objects as one, so that a network does not take the likeliest part for the whole."""
    joint = np.maximum(mask, other_mask)
    return mix(photo, other, mask if dice.chance(0.5) else 1 - other_mask), joint


def close_up(
    photo: Colours, mask: Plane, zoom: float, scenery: Scenery, dice: Dice
) -> tuple[Colours, Plane]:
    """A stretch of the object's edge, with the fine parts and the blur that real edges have."""
    alpha = _smoothed(mask, zoom * dice.between(0.6, 1.5), inset=0.15)
    if dice.chance(0.55):
        front = _spread(photo, alpha, dice)
    else:
        alpha = fine_parts.corners(dice) if dice.chance(0.3) else alpha
        front = scenery() if dice.chance(0.75) else _shaded(_any_colour(dice), dice)
    back = _background(front, alpha, scenery, dice)
    front, back = _with_decoys(front, back, alpha, dice)
    if dice.chance(0.25):
        front = _rim_lit(front, alpha, dice)
    if dice.chance(0.15):
        front = _banded(front, back, alpha, dice)

    kind = dice.rng.choice(_FINE_PARTS, p=[0.4, 0.16, 0.07, 0.37])
    front, alpha = _with_fine_parts(front, alpha, kind, dice)
    if dice.chance(0.45 if kind == "plain" else 0.3):
        defocus = dice.scale(0.6, 10 if kind == "plain" else 3)
        front, alpha = blur(front, defocus), blur(alpha, defocus)
    return front + back * in_colour(1 - alpha), alpha


def through_a_camera(
    photo: Colours, alpha: Plane, dice: Dice, roughness: float
) -> tuple[np.ndarray, Plane]:
    """8-bit pixels. `roughness` is the chance of each flaw that a real photo would already have."""
    if dice.chance(roughness):
        softness = dice.between(0.3, 0.9)
        photo, alpha = blur(photo, softness), blur(alpha, softness)
    if dice.chance(roughness / 3):
        photo = cv2.addWeighted(photo, 1.6, blur(photo, 1.2), -0.6, 0)  # sharpened
    if dice.chance(0.4):
        grey = dice.rng.choice([0, dice.between(0, 0.6), 1], p=[0.45, 0.4, 0.15])
        gains = dice.scale(0.45, 1.2) * np.exp(dice.tint(0.1))
        photo = cv2.transform(photo, gains[:, None] * ((1 - grey) * np.eye(3) + grey / 3))
    if dice.chance(roughness):
        grain = dice.rng.standard_normal(alpha.shape, np.float32)
        photo = photo + in_colour(dice.scale(0.5, 6) * grain)
    pixels = cv2.convertScaleAbs(np.maximum(photo, 0))
    if dice.chance(roughness):
        quality = cv2.IMWRITE_JPEG_QUALITY, round(dice.between(55, 98))
        pixels = np.asarray(
            cv2.imdecode(cv2.imencode(".jpg", pixels, quality)[1], cv2.IMREAD_COLOR)
        )
    return pixels, alpha


def _with_fine_parts(front: Colours, alpha: Plane, kind: str, dice: Dice) -> tuple[Colours, Plane]:
    """The object's colours come back multiplied by its alpha."""
    if kind == "holes" or (kind == "rods" and dice.chance(0.3)):
        alpha = alpha * (1 - fine_parts.holes(alpha, dice))
    layers = fine_parts.hair(alpha, dice) if kind == "hair" else []
    layers += [fine_parts.rods(alpha, dice)] if kind == "rods" else []
    if kind == "hair" and dice.chance(0.5):  # under fur, the body has no edge of its own
        alpha = (2 * blur(alpha, dice.scale(0.7, 4)) - 1).clip(min=0)

    own, front = blur(front, 2), front * in_colour(alpha)
    for layer in layers:
        colour = own * dice.scale(0.7, 1.5) + dice.between(0, 15)
        if dice.chance(0.3 if kind == "rods" else 0.06):
            colour = _shaded(_any_colour(dice), dice)
        front, alpha = mix(colour, front, layer), alpha + layer * (1 - alpha)
    return front, alpha


def _smoothed(mask: Plane, sigma: float, inset: float) -> Plane:
    """A crisp edge without the steps of the mask's pixels, a little inside the mask's own."""
    field = blur(mask, sigma)
    slope = cv2.magnitude(*(cv2.Sobel(field, -1, *d, scale=1 / 8) for d in ((1, 0), (0, 1))))
    return (0.5 + (field - 0.5 - inset) / (slope + 1e-3)).clip(0, 1)


def _spread(photo: Colours, alpha: Plane, dice: Dice) -> Colours:
    """The object, with its own colours in place of its old background."""
    core = cv2.erode(alpha, np.ones((3, 3), np.uint8))
    size = (dice.side // 4,) * 2
    weight = cv2.resize(core, size, interpolation=cv2.INTER_AREA) ** 4 + 1e-8
    small = cv2.resize(photo, size, interpolation=cv2.INTER_AREA) * in_colour(weight)
    total, mass = (blur(x, 1) + 0.01 * blur(x, 8) for x in (small, weight))
    return mix(photo, cv2.resize(total / in_colour(mass), alpha.shape), core)


def _background(front: Colours, alpha: Plane, scenery: Scenery, dice: Dice) -> Colours:
    back = _studio(dice) if dice.chance(0.25) else scenery()
    if dice.chance(0.15):
        back = _lettered(back, dice)
    if dice.chance(0.4):
        back = blur(back, dice.scale(0.7, 10))
    if dice.chance(0.2):
        back = _camouflaged(back, front, alpha, dice)
    return _shadowed(back, alpha, dice, reach=0.15) if dice.chance(0.25) else back


def _camouflaged(back: Colours, front: Colours, alpha: Plane, dice: Dice) -> Colours:
    theirs, ours = cv2.mean(back)[:3], cv2.mean(front, (alpha > 0.5).view(np.uint8))[:3]
    shift = dice.between(0.5, 0.95) * np.subtract(ours, theirs)
    return (back + flat(shift, dice.side)).clip(0, 255)


def _with_decoys(
    front: Colours, back: Colours, alpha: Plane, dice: Dice
) -> tuple[Colours, Colours]:
    """Each side gets shapes in the other's colours, so that colour alone cannot overrule a hint."""
    if dice.chance(0.25):
        decoy = fine_parts.rods(alpha, dice) if dice.chance(0.5) else fine_parts.letters(dice, 2.5)
        ours = np.array(cv2.mean(front, (alpha > 0.5).view(np.uint8))[:3]) * dice.scale(0.7, 1.4)
        back = mix(flat(ours.clip(0, 255), dice.side), back, blur(decoy, dice.scale(0.3, 1.5)))
    if dice.chance(0.2):
        patches = fine_parts.holes(alpha, dice) * cv2.erode(alpha, np.ones((7, 7), np.uint8))
        front = mix(
            blur(back, 4) * dice.scale(0.85, 1.15), front, blur(patches, dice.scale(0.3, 2))
        )
    return front, back


def _any_colour(dice: Dice) -> np.ndarray:
    level = dice.between(-40, 295)
    return (level + dice.tint(int(dice.rng.choice([0, 8, 60])))).clip(0, 255)


def _shaded(colour: np.ndarray, dice: Dice) -> Colours:
    light = dice.rng.choice([0, dice.scale(0.01, 0.2)], p=[0.2, 0.8]) * dice.clouds(3)
    return (flat(colour, dice.side) * in_colour(1 + light.astype(np.float32))).clip(0, 255)


def _studio(dice: Dice) -> Colours:
    """A plain wall, mostly a pale one, and at times a floor."""
    pale = (dice.between(170, 270) + dice.tint(4)).clip(0, 255)
    colour = pale if dice.chance(0.6) else _any_colour(dice)
    wall = _shaded(colour, dice)
    if dice.chance(0.4):
        wall[dice.rng.integers(dice.side) :] *= dice.between(0.6, 0.95)
    return blur(wall, 1)


def _lettered(back: Colours, dice: Dice) -> Colours:
    ink = blur(fine_parts.letters(dice), dice.scale(0.4, 1.5))
    return mix(flat(_any_colour(dice) * dice.between(0.3, 1), dice.side), back, ink)


def _shadowed(back: Colours, alpha: Plane, dice: Dice, reach: float) -> Colours:
    """`reach` is a usual shadow's offset, as a share of the side."""
    for length in reach * dice.side * dice.scale(0.3, 2) * np.array([1, 0.25]):
        offset = np.array([[1, 0, dice.about_zero(length / 2)], [0, 1, length]])
        cast = cv2.warpAffine(alpha, offset, alpha.shape, borderMode=cv2.BORDER_REPLICATE)
        shadow = dice.between(0.1, 0.85) * blur(cast, float(0.5 + length * dice.scale(0.2, 1)))
        back = back * in_colour(1 - shadow)
    return back.clip(0, 255)


def _rim_lit(front: Colours, alpha: Plane, dice: Dice) -> Colours:
    rim = (2 - 2 * blur(alpha, dice.scale(1, 7))).clip(0, 1) * (0.5 + dice.clouds(4) / 2).clip(0, 1)
    light = flat(np.full(3, 255 * dice.chance(0.8)), dice.side)
    return mix(light, front, dice.between(0.2, 0.8) * rim)


def _banded(front: Colours, back: Colours, alpha: Plane, dice: Dice) -> Colours:
    """Paint and metal mirror their surroundings, so the strongest edge may lie inside the true."""
    depth = cv2.distanceTransform((alpha > 0.5).view(np.uint8), cv2.DIST_L2, 3)
    width = dice.scale(2, 12) * (0.6 + 0.6 * dice.clouds(3))
    band = ((width - depth) / dice.scale(0.7, 3)).clip(0, 1)
    contrast = dice.scale(6, 50) * dice.rng.choice([-1, 1]).item()
    return mix((blur(back, 6) + contrast).clip(0, 255), front, band)
