"""Interpretation of the shapes of image arrays."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

from numpy.typing import NDArray

from .errors import InvalidError

type DataFormat = Literal["channels_first", "channels_last"]
type _Shape = tuple[int, ...]

_CHANNEL_COUNTS = (1, 3, 4)


def validate_data_format(data_format: object) -> None:
    if data_format not in (None, "channels_first", "channels_last"):
        raise InvalidError(
            f"input_data_format is {data_format!r}, needs 'channels_first' or 'channels_last'"
        )


def to_channels_last(array: NDArray[Any], data_format: DataFormat | None) -> NDArray[Any]:
    """Returns a view as [height, width, channels], with 1, 3 or 4 channels."""
    shape = list(array.shape)
    if array.ndim == 2:
        return array[..., None]
    if array.ndim != 3:
        raise InvalidError(f"the array has shape {shape}, needs rank 2 or 3")
    may_be_first = shape[0] in _CHANNEL_COUNTS and data_format != "channels_last"
    may_be_last = shape[2] in _CHANNEL_COUNTS and data_format != "channels_first"
    if may_be_first and may_be_last:
        raise InvalidError(
            f"the channel axis of an array of shape {shape} is ambiguous; pass "
            "input_data_format='channels_first' or 'channels_last'"
        )
    if not may_be_first and not may_be_last:
        axis = f"for input_data_format={data_format!r}" if data_format else "first or last"
        raise InvalidError(f"the array has shape {shape}, needs 1, 3 or 4 channels {axis}")
    return array.transpose(1, 2, 0) if may_be_first else array


def reject_planes(frames: Iterable[Any], input_format: str) -> Iterator[Any]:
    """Yields `frames`. Raises InvalidError if they, or one of them, are separate YUV planes."""
    shapes = []
    for frame in frames:
        if isinstance(frame, (list, tuple)):
            _check_not_planes([_get_shape(plane) for plane in frame], input_format)
        shapes.append(_get_shape(frame))
        yield frame
    _check_not_planes(shapes, input_format)


def _get_shape(value: Any) -> _Shape:
    return tuple(getattr(value, "shape", ()))


def _check_not_planes(shapes: Sequence[_Shape], input_format: str) -> None:
    for plane_count in (2, 3):
        groups = [shapes[i : i + plane_count] for i in range(0, len(shapes), plane_count)]
        if groups and all(_is_plane_group(group) for group in groups):
            raise InvalidError(
                f"arrays of shapes {[list(shape) for shape in groups[0]]} are the separate planes "
                f"of a YUV frame, but input='{input_format}' needs each frame as one array of "
                "[height * 3 / 2, width]; if they are whole frames, pass them in separate calls"
            )


def _is_plane_group(shapes: Sequence[_Shape]) -> bool:
    """Returns whether the shapes are those of (y, uv) or (y, u, v) with 4:2:0 subsampling."""
    luma, *chroma = (shape[:2] if shape[2:] == (1,) else shape for shape in shapes)
    if len(luma) != 2:
        return False
    height, width = ((size + 1) // 2 for size in luma)
    return chroma in ([(height, 2 * width)], [(height, width, 2)], [(height, width)] * 2)
