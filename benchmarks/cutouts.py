"""The edges, alpha and colours of a model's cut-outs.

    python benchmarks/cutouts.py --sharp cars mattes --maps scores/maps/ecssd [--model MODEL]

`--sharp` takes folders of pairs whose masks are exact at full resolution. `--maps` is from
`jaxsod evaluate --save-maps`: a cut-out's alpha is its map.
"""

import argparse
import json
from pathlib import Path

import cv2
import numpy as np

import jaxsod
from jaxsod import images
from jaxsod.inference.detector import Detector

BOUNDARY = "boundary_iou:0.005"


def loose_boxes(maps: Path) -> float:
    """The share of cut-outs whose box of alpha > 0 is over 1.25 times that of alpha > 127."""

    def area(pixels: np.ndarray) -> int:
        return int(np.prod(cv2.boundingRect(pixels.view(np.uint8))[2:]))

    alphas = map(images.read_map, maps.glob("*.png"))
    return float(np.mean([area(alpha > 0) > 1.25 * area(alpha > 127) for alpha in alphas]))


def darkest_ring(detector: Detector) -> dict[str, int]:
    """Of a white disc cut from black and laid on white, by the Gaussian blur of its edge."""
    y, x = np.mgrid[-600:600, -800:800]
    disc = (0.5 + 400 - np.hypot(x, y)).clip(0, 1)
    photos = {str(s): images.quantise(cv2.GaussianBlur(disc, (0, 0), s)) for s in (1, 2, 4, 8)}
    return {s: int(detector.cutout(p, background="white").min()) for s, p in photos.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="aanet_dino")
    parser.add_argument("--sharp", type=Path, nargs="+", default=[])
    parser.add_argument("--maps", type=Path)
    parser.add_argument("--out", type=Path, default="cutouts.json")
    arguments, record = parser.parse_args(), {}
    for name, refine in (("refined", True), ("first stage", False)):
        detector = jaxsod.load(arguments.model, refine=refine)
        found = record[name] = {"darkest_ring": darkest_ring(detector)}
        for folder in arguments.sharp:
            (result,) = jaxsod.evaluate(arguments.model, folder, metrics=[BOUNDARY], refine=refine)
            found[folder.name] = {"boundary_iou": result[BOUNDARY], "mae": result["mae"]}
        if arguments.maps and refine:
            found["loose_boxes"] = loose_boxes(arguments.maps)
    arguments.out.write_text(text := json.dumps(record, indent=2) + "\n")
    print(text)


if __name__ == "__main__":
    main()
