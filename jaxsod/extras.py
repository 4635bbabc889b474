"""The optional parts of an install."""

import importlib.util

from jaxsod.errors import UserError

_MODULES = {
    "serve": ("fastapi", "uvicorn", "python_multipart"),
    "video": ("av",),
    "onnx": ("onnx", "onnxruntime"),
}


def require(extra: str) -> None:
    if missing := [name for name in _MODULES[extra] if not importlib.util.find_spec(name)]:
        raise UserError(
            f"This needs jaxsod's {extra} extra, and {missing[0]} is not installed. In jaxsod's "
            f'folder, run: pip install ".[{extra}]"'
        )
