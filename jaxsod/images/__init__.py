"""Between files and arrays, and what the pixels of a photo, a map or a mask mean."""

from jaxsod.images.decoding import ImageSource
from jaxsod.images.encoding import encode, encode_image, write_png
from jaxsod.images.photos import Photo, read_photo
from jaxsod.images.pixels import Grey, Rgb, on_colour, quantise, resize
from jaxsod.images.saliency import is_in_colour, read_map

__all__ = [
    "Grey",
    "ImageSource",
    "Photo",
    "Rgb",
    "encode",
    "encode_image",
    "is_in_colour",
    "on_colour",
    "quantise",
    "read_map",
    "read_photo",
    "resize",
    "write_png",
]
