"""python onnx_cutout.py model.onnx photo.jpg cutout.png, with onnxruntime and pillow alone."""

import sys

import numpy as np
import onnxruntime
from PIL import Image, ImageOps

session = onnxruntime.InferenceSession(sys.argv[1])
size = session.get_inputs()[0].shape[1]
photo = ImageOps.exif_transpose(Image.open(sys.argv[2])).convert("RGB")
square = photo.resize((size, size), Image.Resampling.BILINEAR)
mask = session.run(None, {"image": np.asarray(square)[None]})[0][0]
photo.putalpha(Image.fromarray(np.uint8(255 * mask + 0.5)).resize(photo.size))
photo.convert("RGBa").convert("RGBA").save(sys.argv[3])  # which clears the hidden background
