"""Array conversions for objects whose memory the native module cannot use directly."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import InvalidError


def to_array(value: Any, dtype: str, *, copy: bool) -> NDArray[Any]:
    """Numbers and lists are cast to `dtype` if it can represent them. Arrays keep their type."""
    array = np.asarray(value) if hasattr(value, "__array__") else as_numpy(value)
    if array.dtype.kind not in "biuf":
        type_name = (
            f"{array.dtype} array" if isinstance(value, np.ndarray) else type(value).__name__
        )
        raise InvalidError(f"is a {type_name}, needs an array of numbers, an image or a path")
    if not isinstance(value, (int, float, list, tuple)):
        return array.astype(array.dtype.newbyteorder("="), order="K" if copy else "C", copy=copy)
    with np.errstate(invalid="ignore"):
        cast_array = array.astype(dtype)
    if cast_array.dtype.kind != "f" and (cast_array != array).any():
        raise InvalidError(
            f"contains {array[cast_array != array][0]}, which {dtype} cannot represent"
        )
    return cast_array


def as_numpy(value: Any) -> NDArray[Any]:
    """Returns a zero-copy view if `value` supports DLPack or the buffer protocol."""
    if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray):
        return np.from_dlpack(value)
    return np.asarray(value)


def copy_into(target: Any, values: NDArray[Any]) -> None:
    as_numpy(target)[...] = values
