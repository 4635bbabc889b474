"""From a photo and its mask to the picture that was asked for."""

import cv2
import numpy as np
from PIL import Image, ImageOps

from jaxsod import images
from jaxsod.images import Grey, Photo
from jaxsod.inference import colours
from jaxsod.inference.options import Options
from jaxsod.inference.windows import Plane, Window

_HIGHLIGHT = (255, 40, 90)
_VISIBLE = 8  # the alpha from which a crop keeps a pixel


def has_object(mask: Plane) -> bool:
    return bool(mask.max() >= 0.5)


def shaped(mask: Plane, options: Options) -> tuple[Plane, Window]:
    """The mask after any threshold, and the part of it that any crop keeps."""
    if options.threshold is not None:
        mask = (mask > options.threshold).astype(np.float32)
    if options.margin(0) is None or not has_object(mask):
        return mask, np.s_[:, :]
    left, top, width, height = cv2.boundingRect((mask >= _VISIBLE / 255).view(np.uint8))
    margin = options.margin(max(width, height)) or 0
    return mask, np.s_[
        max(top - margin, 0) : top + height + margin, max(left - margin, 0) : left + width + margin
    ]


def render(photo: Photo, mask: Plane, options: Options) -> Image.Image:
    """With the photo's DPI and colour profile in its `info`."""
    hardened, window = shaped(mask, options)
    alpha = images.quantise(hardened[window])
    if options.output == "mask":
        image = Image.fromarray(alpha)
    elif options.output == "overlay":
        tinted = images.on_colour(photo.visible()[window], 255 - alpha // 2, _HIGHLIGHT)
        image = Image.fromarray(tinted)
    else:
        # The soft mask says how much background a pixel holds, whatever a threshold makes of it.
        soft = alpha if hardened is mask else images.quantise(mask[window])
        image = _cutout(photo.pixels[window], soft, alpha, options)
    profile = None if options.output == "mask" else photo.colour_profile
    image.info = {k: v for k, v in (("dpi", photo.dpi), ("icc_profile", profile)) if v}
    return image


def _cutout(pixels: images.Rgb, soft: Grey, alpha: Grey, options: Options) -> Image.Image:
    cutout, backdrop = Image.fromarray(colours.cut_out(pixels, soft, alpha)), options.backdrop
    if backdrop is None:
        return cutout
    if isinstance(backdrop, tuple):
        page = Image.new("RGB", cutout.size, backdrop)
    else:
        page = ImageOps.fit(Image.fromarray(backdrop), cutout.size).copy()
    page.paste(cutout, mask=cutout)
    return page
