"""Human correction effort (Qin et al., 2022): the clicks that it would take to mend a map."""

import cv2
import numpy as np
from jaxtyping import Int

from jaxsod.metrics.comparison import Comparison, Mask
from jaxsod.metrics.counts import Pixels, bounds
from jaxsod.metrics.skeleton import skeleton

_TOLERANCE = 5  # pixels by which an edge may be off
_STRAIGHTNESS = 2.0  # pixels by which a clicked polygon may leave the edge
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def correction_effort(pair: Comparison) -> float:
    marked, truth = pair.binary(), pair.mask.foreground
    if not (marked.any() or truth.any()):
        return 0.0
    window = bounds(marked | truth, _TOLERANCE + 2)
    marked, truth, spine = marked[window], truth[window], pair.mask.once(_spine)[window]
    core = cv2.erode(marked | truth, _CROSS, iterations=_TOLERANCE)

    def beyond_tolerance(wrong: Pixels, barrier: Pixels) -> Pixels:
        """The errors that reach the core, grown back out from it."""
        grown, allowed = wrong & core, barrier ^ 1
        for _ in range(_TOLERANCE if grown.any() else 0):
            grown = cv2.dilate(grown, _CROSS) & allowed
        return grown & wrong

    hits = marked & truth
    extra = beyond_tolerance(marked ^ hits, truth)
    missed = beyond_tolerance(truth ^ hits, marked) | (spine & (hits ^ 1))  # thin parts all count
    return float(_clicks(extra, hits | missed) + _clicks(missed, (hits | extra | missed) ^ 1))


def _spine(mask: Mask) -> Pixels:
    spine, window = np.zeros_like(mask.foreground), bounds(mask.foreground, 1)
    spine[window] = skeleton(mask.foreground[window])
    return spine


def _clicks(errors: Pixels, other_side: Pixels) -> int:
    """A polygon's points where an error borders `other_side`, and one for each other region."""
    outlines, _ = cv2.findContours(errors, cv2.RETR_TREE, cv2.CHAIN_APPROX_NONE)
    if not outlines:
        return 0
    points = np.concatenate(outlines)[:, 0]
    places = points[:, 1].astype(np.intp) * errors.shape[1] + points[:, 0]
    bordering = np.flatnonzero(cv2.dilate(other_side, _CROSS).ravel()[places])
    # An outline passes twice along a thin line, which is drawn only once.
    drawn = np.sort(bordering[np.unique(places[bordering], return_index=True)[1]])

    count, regions = cv2.connectedComponents(errors)
    clicks = count - 1 - len(np.unique(regions.ravel()[places[drawn]]))
    ends = np.cumsum([len(outline) for outline in outlines])
    for of_outline in np.split(drawn, np.unique(drawn.searchsorted(ends))):
        for line in _lines(points, of_outline):
            clicks += len(cv2.approxPolyDP(line, _STRAIGHTNESS, False))
    return clicks


def _lines(
    points: Int[np.ndarray, "points 2"], drawn: Int[np.ndarray, " drawn"]
) -> list[Int[np.ndarray, "length 2"]]:
    """The unbroken runs among the drawn points of one outline."""
    if not len(drawn):
        return []
    lines = np.split(points[drawn], np.flatnonzero(np.diff(drawn) > 1) + 1)
    if len(lines) > 1 and abs(lines[0][0] - lines[-1][-1]).max() == 1:
        # The outline began in the middle of a run. The field joins its first part on backwards.
        return [*lines[1:-1], np.concatenate([lines[-1], lines[0][::-1]])]
    return lines
