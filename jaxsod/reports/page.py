"""The report as one HTML page that needs no other file."""

import base64
from collections.abc import Sequence
from typing import Any

import jinja2
import numpy as np

from jaxsod import images
from jaxsod.metrics import METRICS
from jaxsod.reports import tables
from jaxsod.reports.results import Result

_GALLERY_SIZE = 6  # of the worst images, and of the best
_THUMBNAIL = 200


def render_page(results: Sequence[Result], plots: dict[str, bytes]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("jaxsod.reports", "."), autoescape=True, trim_blocks=True
    )
    return environment.get_template("page.html.jinja").render(
        scores=tables.score_table(results),
        others=tables.score_table(results, [m for m in METRICS if m not in tables.HEADLINE]),
        intervals=tables.interval_table(results),
        differences=tables.difference_table(results),
        plots={
            name: _data_url(data, "png") for name, data in plots.items() if name.endswith("png")
        },
        galleries=[(result, _gallery(result)) for result in results],
    )


def _gallery(result: Result) -> dict[str, list[dict[str, Any]]]:
    order = np.argsort(result.scores.per_image["s_measure"], kind="stable").tolist()
    count = min(_GALLERY_SIZE, (len(order) + 1) // 2)
    picks = {"Worst": order[:count], "Best": order[count:][::-1][:count]}
    return {title: [_entry(result, i) for i in chosen] for title, chosen in picks.items() if chosen}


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
            kind: _data_url(images.encode(pixels, "JPEG", quality=88), "jpeg")
            for kind, pixels in pictures.items()
        },
    }


def _data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
