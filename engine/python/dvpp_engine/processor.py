"""Converts images in any form to a model's input batch."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any, Literal, overload

import numpy as np

from ._arrays import as_numpy
from ._files import is_file_object
from ._image_arrays import DataFormat, reject_planes, to_channels_last, validate_data_format
from ._inputs import may_reuse_buffers
from ._pillow import is_pillow_image
from .errors import Error, InvalidError
from .recipe import Recipe
from .session import Array, Join, Session

_FILE_TYPES = (str, bytes, bytearray, memoryview, os.PathLike)
_FRAME_FORMATS = ("nv12", "nv21")
_EMPTY_BOXES = np.zeros((0, 4), np.float32)
_EXHAUSTED = object()


class Processor:
    """Runs a recipe on batches. It takes a Session's options, and is thread-safe and picklable."""

    def __init__(self, recipe: Recipe, **options: object) -> None:
        self.recipe = recipe
        self.session = Session(recipe, **options)

    def __call__(
        self,
        images: Any,
        *,
        out: Any = None,
        input_data_format: DataFormat | None = None,
        **inputs: Iterable[Any],
    ) -> dict[str, Array]:
        """Returns the batch for one image or for several, which run in parallel.

        An image is a path, a file's bytes, a binary file object, a Pillow image or a uint8 array.
        `input_data_format` says which axis of an array has the channels. Other keywords are the
        recipe's other inputs, such as boxes=, with one value for each image. `out` maps output
        names to arrays to write into.
        """
        outputs = self._run_images(images, inputs, input_data_format, self.recipe.join, out=out)
        return dict(zip(self.session.output_names, outputs, strict=True))

    @overload
    def each(
        self,
        images: Any,
        *,
        return_errors: Literal[False] = False,
        input_data_format: DataFormat | None = None,
        **inputs: Iterable[Any],
    ) -> list[dict[str, Array]]: ...
    @overload
    def each(
        self,
        images: Any,
        *,
        return_errors: bool,
        input_data_format: DataFormat | None = None,
        **inputs: Iterable[Any],
    ) -> list[dict[str, Array] | Error]: ...
    def each(
        self,
        images: Any,
        *,
        return_errors: bool = False,
        input_data_format: DataFormat | None = None,
        **inputs: Iterable[Any],
    ) -> list[Any]:
        """Returns a separate batch for each image, so the results may differ in size.

        With `return_errors`, the result of an image that fails is its exception.
        """
        results = self._run_images(
            images, inputs, input_data_format, None, return_errors=return_errors
        )
        names = self.session.output_names
        return [
            result if isinstance(result, Error) else dict(zip(names, result, strict=True))
            for result in results
        ]

    def _run_images(
        self,
        images: Any,
        inputs: Mapping[str, Any],
        data_format: DataFormat | None,
        join: Join | None,
        *,
        out: Any = None,
        return_errors: bool = False,
    ) -> list[Any]:
        validate_data_format(data_format)
        if isinstance(images, Mapping):
            raise InvalidError("images is a dict, needs an image or a list of images")
        for name in inputs:
            if name not in self.session.input_names[1:]:
                raise InvalidError(
                    f"the recipe has no further input '{name}'; "
                    f"its inputs are {list(self.session.input_names)}"
                )
        input_format = self.recipe.input_format
        if _is_single_image(images, input_format):
            images, inputs = [images], {name: [value] for name, value in inputs.items()}
        copy_arrays = may_reuse_buffers(images)
        if input_format in _FRAME_FORMATS:
            images = reject_planes(images, input_format)

        def get_values(item: dict[str, Any]) -> Sequence[Any]:
            image = self._prepare_image(item["image"], input_format, data_format)
            return self.session._order_inputs({**item, "image": image})

        return self.session._run_items(
            _zip_inputs(images, inputs),
            get_values,
            copy_arrays=copy_arrays,
            join=join,
            out=out,
            return_errors=return_errors,
        )

    def _prepare_image(self, image: Any, input_format: str, data_format: DataFormat | None) -> Any:
        """Returns an array as a view with the input's channels, and anything else unchanged."""
        if input_format in _FRAME_FORMATS:
            if isinstance(image, _FILE_TYPES) or is_file_object(image) or is_pillow_image(image):
                raise InvalidError(
                    f"needs an array that holds an {input_format} frame, "
                    f"but the image is a {type(image).__name__}"
                )
            return image
        if not hasattr(image, "__dlpack__"):
            return image
        try:
            array = to_channels_last(as_numpy(image), data_format)
        except (BufferError, RuntimeError) as error:
            raise InvalidError(f"cannot read the array: {error}") from error
        channel_count = array.shape[2]
        if input_format in ("gray", "labels"):
            if channel_count != 1:
                raise InvalidError(
                    f"the array has {channel_count} channels, but input='{input_format}' needs 1"
                )
            return array
        if channel_count == 1:
            return np.broadcast_to(array, (*array.shape[:2], 3))
        if channel_count == 4 and self.session._input_specs[0].image_mode != "composite_alpha":
            return array[..., :3]
        return array


def _is_single_image(images: Any, input_format: str) -> bool:
    if isinstance(images, np.ndarray) and images.dtype.kind in "OSUT":  # An array of files.
        return False
    if hasattr(images, "ndim") and hasattr(images, "__dlpack__"):
        return bool(images.ndim <= (2 if input_format in _FRAME_FORMATS else 3))
    return (
        isinstance(images, _FILE_TYPES)
        or is_file_object(images)
        or not isinstance(images, Iterable)
    )


def _zip_inputs(images: Iterable[Any], inputs: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Yields each item's values by input name. It advances all iterators together."""
    image_iterator = iter(images)
    rows = zip_longest(image_iterator, *inputs.values(), fillvalue=_EXHAUSTED)
    for index, (image, *values) in enumerate(rows):
        item = {"image": image}
        for name, value in zip(inputs, values, strict=True):
            if image is _EXHAUSTED and value is not _EXHAUSTED:
                raise InvalidError(f"{name} has more than {index} values for {index} images")
            if image is not _EXHAUSTED and value is _EXHAUSTED:
                image_count = index + 1 + sum(1 for _ in image_iterator)
                raise InvalidError(f"{name} has {index} values for {image_count} images")
            # A list is cast to the input's type, whereas an array must already have it.
            numbers = value.tolist() if hasattr(value, "tolist") else value
            item[name] = _EMPTY_BOXES if numbers in ([], ()) else numbers
        yield item
