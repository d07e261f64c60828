"""Conversion of a caller's values to the forms that the C ABI takes."""

import os
from collections import deque
from collections.abc import Iterable, ValuesView
from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import NDArray

from ._arrays import to_array
from ._files import is_file_object, read_file_object
from ._native import ImageKind
from ._pillow import extract_labels, extract_pixels, is_pillow_image
from .errors import Error, InvalidError

type ImageMode = Literal["color", "composite_alpha", "labels"]
# The kind is None for a plain tensor.
type ConvertedValue = tuple[ImageKind | None, bytes | NDArray[Any]]


@dataclass(frozen=True, slots=True)
class InputSpec:
    """A graph input. The native module calls `convert` for the values that it cannot use as is."""

    name: str
    dtype: str  # The NumPy name of the dtype.
    is_sequence: bool = False
    image_mode: ImageMode | None = None  # The mode is None if the input takes only tensors.

    def convert(self, value: Any, copy: bool) -> ConvertedValue:
        """Converts `value`. With `copy`, the result shares no memory with it."""
        try:
            return self._convert_value(value, copy)
        except MemoryError:
            raise
        except Exception as error:  # Pillow and the array libraries raise many types.
            error_type = type(error) if isinstance(error, Error) else InvalidError
            raise error_type(f"input '{self.name}': {error}") from error

    def _convert_value(self, value: Any, copy: bool) -> ConvertedValue:
        if isinstance(value, (str, os.PathLike)):
            if b"\0" in (path := os.fsencode(value)):
                raise InvalidError(f"the path {value!r} contains a null byte")
            return ImageKind.PATH, path
        if is_file_object(value):
            return ImageKind.FILE, read_file_object(value)
        if not is_pillow_image(value):
            return None, to_array(value, self.dtype, copy=copy)
        if self.image_mode == "labels":
            return None, extract_labels(value)
        pixels = extract_pixels(value)
        if self.image_mode is None:
            return None, pixels[..., 0] if pixels.shape[2] == 1 else pixels
        return ImageKind.PIXELS, pixels


def may_reuse_buffers(items: Iterable[Any]) -> bool:
    """Returns whether producing one item can overwrite an earlier one, as a generator can."""
    is_container = type(items) in (list, tuple, deque) or isinstance(items, ValuesView)
    return not is_container and not hasattr(items, "__dlpack__")
