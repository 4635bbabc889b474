"""Hair, rods and holes, which benchmark masks leave out. Each is drawn as an exact alpha."""

import math

import cv2
import numpy as np
from jaxtyping import Float

from jaxsod.training.views.dice import Dice, Plane, blur

_SUPERSAMPLING, _FRACTION_BITS = 2, 4
_JOINTS = 10  # of a strand

Lines = Float[np.ndarray, "lines points xy=2"]


def hair(shape: Plane, dice: Dice) -> list[Plane]:
    """Layers of strands that leave the edge of `shape`: fur, locks, or a few whiskers."""
    rng, length = dice.rng, dice.scale(5, 110)
    count = dice.scale(2, 15) if dice.chance(0.2) else dice.scale(25, 200 + 6000 / length)
    roots, outward = _edge_points(shape, dice, round(count))
    combing = np.exp(1j * dice.between(0, 2 * math.pi)) * dice.scale(0.2, 4)
    lock = dice.clouds(5)[roots.imag.astype(int), roots.real.astype(int)]  # neighbours bend alike
    disorder, curl = dice.scale(0.05, 0.7), dice.scale(0.02, 0.4)

    heading = np.angle(outward + combing) + 0.4 * lock + rng.normal(0, disorder, len(roots))
    turns = curl * (
        (0.5 * lock + rng.normal(0, 0.6, len(roots)))[:, None]
        + rng.normal(0, dice.between(0, 1), (len(roots), _JOINTS))
    )
    steps = np.exp(1j * (heading[:, None] + turns.cumsum(axis=1)))
    steps *= (length * rng.lognormal(0, 0.4, len(roots)) / _JOINTS)[:, None]
    start = roots - outward * rng.uniform(1, 3 + length / 6, len(roots))
    strands = _as_lines(start[:, None] + steps.cumsum(axis=1) - 2 * steps[:, :1])

    layers, thickest = [], dice.scale(0.5, 2)
    for group in np.array_split(strands, 3):
        width, opacity = dice.between(0.4, thickest), dice.between(0.35, 1.25)
        whole = _drawn(group, width, dice.side)
        stems = _drawn(group[:, : _JOINTS * 2 // 3], 1.4 * width, dice.side)  # the tips taper
        layers.append((opacity * np.maximum(0.75 * whole, stems)).clip(max=1))
    return layers


def rods(shape: Plane, dice: Dice) -> Plane:
    """Spokes, legs, wires or a mesh."""
    rng, side, kind = dice.rng, dice.side, dice.rng.integers(4)
    count = round(dice.scale(1, 14))
    roots, outward = _edge_points(shape, dice, count)
    headings = outward * np.exp(1j * rng.normal(0, 0.6, len(roots)))
    tips = roots + headings * rng.uniform(0.15, 1, len(roots)) * side
    if kind == 0:  # toward one hub
        tips = np.full_like(roots, complex(*rng.uniform(-0.3, 1.3, 2)) * side)
    if kind == 1:  # a frame, whose parts join up
        roots, tips = np.concatenate([roots, tips[1:]]), np.concatenate([tips, tips[:-1]])
    along = np.linspace(0, 1, _JOINTS)
    sag = 1j * along * (1 - along) * (dice.about_zero(0.6) if dice.chance(0.3) else 0)
    lines = _as_lines(roots[:, None] + (tips - roots)[:, None] * (along + sag))
    thin, thick = dice.scale(0.8, 4), dice.scale(1, 16 / math.sqrt(count))
    return np.maximum(_drawn(lines[::2], thick, side), _drawn(lines[1::2], thin, side))


def holes(shape: Plane, dice: Dice) -> Plane:
    """Gaps through which the background shows."""
    rng, canvas = dice.rng, _canvas(dice.side)
    for _ in range(round(dice.scale(1, 10))):
        row, column = dice.pixel(shape > 0.5)
        angles = np.sort(rng.uniform(0, 2 * math.pi, rng.choice([3, 4, 5, 24])))
        outline = dice.scale(4, 45) * (np.cos(angles) + 1j * dice.scale(0.15, 1) * np.sin(angles))
        outline = complex(column, row) + outline * np.exp(1j * dice.between(0, math.pi))
        corners = _fixed(_as_lines(outline[None]))
        cv2.fillPoly(canvas, list(corners), (255,), cv2.LINE_AA, _FRACTION_BITS)
    return _shrunk(canvas)


def corners(dice: Dice) -> Plane:
    """The outline of something made, with straight sides, or a disc."""
    rng, side, canvas = dice.rng, dice.side, _canvas(dice.side)
    count = rng.choice([3, 4, 6, 10, 400])
    angles = np.linspace(0, 2 * math.pi, count, endpoint=False) + dice.between(0, 2 * math.pi)
    radius = side * dice.scale(0.2, 2)
    radii = radius * (rng.uniform(0.7, 1.2, count) if count < 400 else 1)
    centre = side * (0.5 + 0.5j) + dice.between(0.6, 1) * radius * np.exp(1j * rng.uniform(0, 7))
    outline = _fixed(_as_lines((centre + radii * np.exp(1j * angles))[None]))
    cv2.fillPoly(canvas, list(outline), (255,), cv2.LINE_AA, _FRACTION_BITS)
    return _shrunk(canvas)


def letters(dice: Dice, zoom: float = 1) -> Plane:
    canvas, size = _canvas(dice.side), dice.scale(0.008, 0.035) * zoom * dice.side
    text = "".join(map(chr, dice.rng.integers(ord("A"), ord("Z") + 1, 12)))
    origin = (dice.rng.uniform((-0.3, 0.2), (0.2, 0.9)) * len(canvas)).astype(int).tolist()
    thickness = max(round(size * dice.between(1, 5)), 1)
    cv2.putText(canvas, text, origin, int(dice.rng.integers(3)) * 2, size, (255,), thickness)
    return _shrunk(canvas)


def _edge_points(shape: Plane, dice: Dice, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Points as x + iy, and the unit vectors that point out of `shape` there."""
    smooth = blur(shape, 3)
    rows, columns = np.nonzero(abs(smooth[1:-1, 1:-1] - 0.5) < 0.15)
    chosen = dice.rng.integers(max(len(rows), 1), size=count if len(rows) else 0)
    y, x = rows[chosen] + 1, columns[chosen] + 1
    outward = smooth[y, x - 1] - smooth[y, x + 1] + 1j * (smooth[y - 1, x] - smooth[y + 1, x])
    return x + 1j * y, outward / (abs(outward) + 1e-6)


def _as_lines(points: np.ndarray) -> Lines:
    return np.stack([points.real, points.imag], axis=-1)


def _drawn(lines: Lines, width: float, side: int) -> Plane:
    canvas, thickness = _canvas(side), max(round(width * _SUPERSAMPLING) - 1, 1)
    cv2.polylines(
        canvas, list(_fixed(lines)), False, (255,), thickness, cv2.LINE_AA, _FRACTION_BITS
    )
    return _shrunk(canvas)


def _canvas(side: int) -> np.ndarray:
    return np.zeros((_SUPERSAMPLING * side,) * 2, np.uint8)


def _fixed(lines: Lines) -> np.ndarray:
    return (lines * (_SUPERSAMPLING << _FRACTION_BITS)).astype(np.int32)


def _shrunk(canvas: np.ndarray) -> Plane:
    size = (len(canvas) // _SUPERSAMPLING,) * 2
    return cv2.resize(canvas, size, interpolation=cv2.INTER_AREA) / np.float32(255)
