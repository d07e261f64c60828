"""Conversion of Pillow images to arrays. The package itself never imports Pillow."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import InvalidError

_GRAY16_MODES = ("I;16", "I;16L", "I;16B", "I;16N")
_LABEL_MODES = ("1", "L", "P", "I", *_GRAY16_MODES)
_COLOR_KEY_MODES = ("1", "L", "RGB", *_GRAY16_MODES)
_ALPHA_MODES = ("LA", "La", "PA", "RGBA", "RGBa")


def is_pillow_image(value: object) -> bool:
    module = sys.modules.get("PIL.Image")
    return module is not None and isinstance(value, module.Image)


def extract_pixels(image: Any) -> NDArray[np.uint8]:
    """Returns a copy as [H, W, C] in gray, RGB or straight RGBA, as DVPP_IMAGE_PIXELS requires."""
    image.load()  # Loading can change the mode and add info["transparency"].
    mode, transparency = image.mode, image.info.get("transparency")
    if mode in ("I", "F"):
        raise InvalidError(
            f"is a Pillow image of mode {mode}, whose value range is unknown; scale it to mode L, "
            "or pass numpy.asarray(image) as a tensor"
        )
    if mode in _COLOR_KEY_MODES:
        samples = _to_array(image, "L" if mode == "1" else mode)
        pixels = (samples >> 8).astype(np.uint8) if mode in _GRAY16_MODES else samples
        if transparency is None:
            return pixels
        return _append_alpha(pixels, (samples != _get_color_key(mode, transparency)).any(axis=2))
    if mode == "La":
        image = image.convert("LA")  # Pillow has no direct conversion to RGBA.
    has_palette_alpha = mode == "P" and (
        transparency is not None or getattr(image.palette, "mode", None) == "RGBA"
    )
    return _to_array(image, "RGBA" if mode in _ALPHA_MODES or has_palette_alpha else "RGB")


def extract_labels(image: Any) -> NDArray[Any]:
    """Returns a copy of the palette indices or gray samples as [H, W, 1]."""
    image.load()
    if image.mode not in _LABEL_MODES:
        raise InvalidError(
            f"is a Pillow image of mode {image.mode}, but labels need mode 1, L, P, I;16 or I"
        )
    if image.mode == "1":
        return _to_array(image, "L").clip(max=1)
    return _to_array(image, image.mode)


def _to_array(image: Any, mode: str) -> NDArray[Any]:
    """Returns [H, W, C] in native byte order."""
    array = np.asarray(image if image.mode == mode else image.convert(mode))
    return np.atleast_3d(array).astype(array.dtype.newbyteorder("="), copy=False)


def _get_color_key(mode: str, transparency: Any) -> NDArray[Any]:
    """Returns the transparent color in the range of the image's samples."""
    key = np.asarray(transparency)
    if mode == "1":
        return np.where(key != 0, 255, 0)
    # Pillow reduces a 16-bit RGB PNG to its high bytes, but not that file's color key.
    return key >> 8 if mode == "RGB" and key.max() > 255 else key


def _append_alpha(pixels: NDArray[np.uint8], is_opaque: NDArray[np.bool_]) -> NDArray[np.uint8]:
    rgba = np.empty((*pixels.shape[:2], 4), np.uint8)
    rgba[..., :3] = pixels
    rgba[..., 3] = is_opaque * np.uint8(255)
    return rgba
