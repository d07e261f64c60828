"""Pillow's resize, as models were trained with it."""

from PIL import Image


def resize_width_first(image: Image.Image, size, resample):
    """Resizes the width first. For some sizes, Pillow itself now resizes the height first."""
    return image.resize((size[0], image.height), resample).resize(size, resample)
