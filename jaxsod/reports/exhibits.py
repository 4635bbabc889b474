"""What a report shows of one result besides its record, in a form that can be stored as JSON."""

import base64
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from jaxsod import images
from jaxsod.evaluation.results import Result

_GALLERY_SIZE = 6  # of the worst images, and of the best
_THUMBNAIL = 200


class Exhibit(TypedDict):
    curves: dict[str, list[float]]
    names: list[str]
    per_image: dict[str, list[float]]
    resampled: dict[str, list[float]]
    files: list[str]
    gallery: dict[str, list[dict[str, Any]]]


def of(result: Result) -> Exhibit:
    scores = result.scores
    order = np.argsort(scores.per_image["s_measure"], kind="stable").tolist()
    count = min(_GALLERY_SIZE, (len(order) + 1) // 2)
    picks = {"Worst": order[:count], "Best": order[count:][::-1][:count]}
    return Exhibit(
        curves={name: curve.tolist() for name, curve in scores.curves.items()},
        names=list(result.names),
        per_image={name: values.round(8).tolist() for name, values in scores.per_image.items()},
        resampled={name: values.round(8).tolist() for name, values in scores.resampled.items()},
        files=[str(Path.cwd() / file) for file in result.files],
        gallery={
            title: [_entry(result, i) for i in chosen] for title, chosen in picks.items() if chosen
        },
    )


def _entry(result: Result, index: int) -> dict[str, Any]:
    photo, mask, saliency = result.pictures(index)
    size = [max(1, round(side * _THUMBNAIL / max(mask.shape))) for side in mask.shape]
    mask = images.resize((mask > 128) * np.uint8(255), *size)
    saliency = images.resize(saliency, *size)
    excess = saliency.astype(int) - mask
    false_alarm, miss = excess.clip(min=0)[..., None], (-excess).clip(min=0)[..., None]
    error = (255 - false_alarm * (0.15, 0.65, 1.0) - miss * (1.0, 0.55, 0.2)).astype(np.uint8)

    pictures = {} if photo is None else {"image": images.resize(photo, *size)}
    pictures |= {"mask": mask, "map": saliency, "error": error}
    return {
        "name": result.names[index],
        "s_measure": result.scores.per_image["s_measure"][index],
        "mae": result.scores.per_image["mae"][index],
        "pictures": {
            kind: data_url(images.encode(pixels, "JPEG", quality=88), "jpeg")
            for kind, pixels in pictures.items()
        },
    }


def data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
