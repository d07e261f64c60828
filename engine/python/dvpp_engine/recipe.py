"""Preprocessing as a list of steps. This module records them, and the plugin builds the graph."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

from numpy.typing import ArrayLike

from . import _native
from ._files import BinaryFile, read_file_object
from ._model import Model, serialize_model
from .errors import InvalidError

type Size = int | Sequence[int]  # (height, width), or one number for a square.
type PerChannel = float | Sequence[float]
type Library = Literal["pillow", "opencv", "torchvision"]
type Filter = Literal["bilinear", "bicubic", "nearest", "lanczos", "box", "hamming", "area"]
type WarpFilter = Literal["bilinear", "nearest"]
type Config = str | os.PathLike[str] | BinaryFile | Mapping[str, Any]


class Recipe:
    """Each step's method validates its arguments and returns a new recipe with that step appended.

    Sizes are (height, width). `filter` defaults to bilinear, or to nearest for the input "labels".
    docs/preprocessing.md defines each step.
    """

    join: Literal["stack", "concat", "pad"]  # The `join` argument for Session.run_batch.
    _content: dict[str, Any]

    def __init__(
        self,
        input: Literal["rgb", "rgba", "gray", "labels", "nv12", "nv21"] = "rgb",
        *,
        layout: Literal["nchw", "nhwc"] = "nchw",
        dtype: Literal["float32", "float16", "uint8", "int64", "int32"] | None = None,
        matrix: Literal["BT601", "BT709"] | None = None,
        range: Literal["limited", "full"] | None = None,
    ) -> None:
        self.__setstate__({"_content": {**_filter_arguments(locals()), "steps": []}})

    def __getstate__(self) -> dict[str, Any]:
        return {"_content": self._content}

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        self._set_description(_describe_recipe(state["_content"], {}))

    @classmethod
    def load(cls, config: Config) -> Self:
        """Loads a model directory, a config file or a recipe file, or such a file's content."""
        return cls._load_with_overrides(config, {})[0]

    @classmethod
    def _load_with_overrides(
        cls, config: Config, overrides: Mapping[str, object]
    ) -> tuple[Self, list[str]]:
        """Also returns the keys of the overrides that the config's class does not accept."""
        description = _describe_recipe(config, overrides)
        recipe = cls.__new__(cls)
        recipe._set_description(description)
        return recipe, description.get("unused_keys", [])

    def _set_description(self, description: Mapping[str, Any]) -> None:
        self._content, self.join = description["recipe"], description["join"]

    def __repr__(self) -> str:
        return f"Recipe.load({self._content})"

    @property
    def input_format(self) -> str:
        """The constructor's `input`."""
        return str(self._content.get("input") or "rgb").strip().lower()

    def to_json(self) -> str:
        """Returns the content of a recipe file, which the dvpp command takes as a model."""
        return json.dumps(self._content)

    def to_dict(self) -> dict[str, Any]:
        """Returns the parsed result of `to_json`."""
        content: dict[str, Any] = json.loads(self.to_json())
        return content

    def to_onnx(self, model: Model | None = None) -> bytes:
        """Returns a serialized ONNX model of the steps, prepended to `model` if there is one."""
        if isinstance(model, (str, os.PathLike)):
            model = Path(model).read_bytes()
        network = b"" if model is None else serialize_model(model)
        if model is not None and not network:
            raise InvalidError("model has 0 bytes, needs an ONNX model")
        return _native.export_onnx(self.to_json().encode(), network)

    def _append_step(self, name: str, arguments: Mapping[str, Any]) -> Self:
        step = {"step": name, **_filter_arguments(arguments)}
        return self.load({**self._content, "steps": [*self._content["steps"], step]})

    def resize(
        self,
        size: Size | None = None,
        *,
        fit: Literal["stretch", "inside", "inside_floor", "cover", "closest"] | None = None,
        shortest: int | None = None,
        longest: int | None = None,
        pixels: tuple[int, int] | None = None,
        multiple: int | None = None,
        like: Library = "pillow",
        filter: Filter | None = None,
    ) -> Self:
        """Resizes to `size`, or scales by the `shortest` or `longest` edge or by the area."""
        return self._append_step("resize", locals())

    def center_crop(
        self,
        size: Size,
        *,
        like: Literal["torchvision", "transformers"] = "torchvision",
        fill: PerChannel = 0,
    ) -> Self:
        """The two libraries round the offset differently. A smaller image is padded."""
        return self._append_step("center_crop", locals())

    def crop(self, top: int, left: int, height: int, width: int, *, fill: PerChannel = 0) -> Self:
        """Pixels outside the image are set to `fill`."""
        return self._append_step("crop", locals())

    def pad(
        self,
        size: Size | None = None,
        *,
        multiple: int | None = None,
        center: bool = False,
        fill: PerChannel = 0,
        mask: bool = False,
    ) -> Self:
        """Pads to `size`, a `multiple`, or the batch's largest size. `mask` adds pixel_mask."""
        return self._append_step("pad", locals())

    def letterbox(
        self,
        size: Size,
        *,
        fill: PerChannel | None = None,
        center: bool = True,
        multiple: int | None = None,
        enlarge: bool = True,
        map_boxes: bool = True,
        like: Library = "opencv",
        filter: Filter | None = None,
    ) -> Self:
        """Resizes and pads as YOLO does. `fill` defaults to 114, or to 0 for labels.

        A box (x1, y1, x2, y2) in the result maps to box * box_scale + box_offset in the input.
        """
        return self._append_step("letterbox", locals())

    def crop_boxes(self, size: Size) -> Self:
        """Adds the input `boxes`, rows of (x1, y1, x2, y2), and outputs one crop per box."""
        return self._append_step("crop_boxes", locals())

    def flip(self, direction: Literal["horizontal", "vertical"] = "horizontal") -> Self:
        return self._append_step("flip", locals())

    def rotate(
        self,
        angle: float,
        *,
        expand: bool = False,
        filter: WarpFilter | None = None,
        fill: float = 0,
    ) -> Self:
        """Rotates counterclockwise by `angle` degrees, like Pillow's Image.rotate."""
        return self._append_step("rotate", locals())

    def warp_affine(
        self,
        size: Size,
        matrix: ArrayLike | None = None,
        *,
        filter: WarpFilter | None = None,
        fill: float = 0,
    ) -> Self:
        """Warps like cv2.warpAffine. Without a 2x3 `matrix`, adds an input of that name."""
        return self._append_step("warp_affine", locals())

    def warp_perspective(
        self,
        size: Size,
        matrix: ArrayLike | None = None,
        *,
        filter: WarpFilter | None = None,
        fill: float = 0,
    ) -> Self:
        """Warps like cv2.warpPerspective. Without a 3x3 `matrix`, adds an input of that name."""
        return self._append_step("warp_perspective", locals())

    def blur(self, size: int, sigma: float) -> Self:
        """Blurs like cv2.GaussianBlur."""
        return self._append_step("blur", locals())

    def normalize(
        self, mean: PerChannel = 0, std: PerChannel = 1, *, scale: float = 1 / 255
    ) -> Self:
        """Computes (pixel * scale - mean) / std, as float32."""
        return self._append_step("normalize", locals())

    def reverse_channels(self) -> Self:
        """Converts RGB to BGR, or BGR to RGB."""
        return self._append_step("reverse_channels", locals())

    def grayscale(self, channels: Literal[1, 3] = 1) -> Self:
        return self._append_step("grayscale", locals())

    def brightness(self, factor: float) -> Self:
        return self._append_step("brightness", locals())

    def contrast(self, factor: float) -> Self:
        return self._append_step("contrast", locals())

    def saturation(self, factor: float) -> Self:
        return self._append_step("saturation", locals())

    def hue(self, turns: float) -> Self:
        return self._append_step("hue", locals())

    def sharpness(self, factor: float) -> Self:
        return self._append_step("sharpness", locals())

    def autocontrast(self, cutoff: float = 0) -> Self:
        return self._append_step("autocontrast", locals())

    def equalize(self) -> Self:
        return self._append_step("equalize", locals())

    def invert(self) -> Self:
        return self._append_step("invert", locals())

    def posterize(self, bits: int) -> Self:
        return self._append_step("posterize", locals())

    def solarize(self, threshold: int = 128) -> Self:
        return self._append_step("solarize", locals())

    def output_size(self, name: str) -> Self:
        """Adds an output with the (height, width) that the image has at this step."""
        return self._append_step("output_size", locals())


def _filter_arguments(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Returns a method's locals() without `self` and the arguments that are None."""
    return {key: value for key, value in arguments.items() if key != "self" and value is not None}


def _describe_recipe(config: Config, overrides: Mapping[str, object]) -> dict[str, Any]:
    """Converts and validates a config or a recipe in the plugin, and returns its description."""
    if isinstance(config, Mapping):
        text = _native.read_recipe_bytes(_encode_json(config), _encode_json(overrides))
    elif isinstance(config, BinaryFile):
        text = _native.read_recipe_bytes(read_file_object(config), _encode_json(overrides))
    else:
        text = _native.read_recipe_file(os.fsencode(config), _encode_json(overrides))
    description: dict[str, Any] = json.loads(text)
    return description


def _encode_json(content: Mapping[str, Any]) -> bytes:
    """Arrays and NumPy scalars become lists and numbers, and other objects become strings."""

    def convert_object(value: Any) -> Any:
        if isinstance(value, Mapping):
            return dict(value)
        return value.tolist() if hasattr(value, "tolist") else str(value)

    try:
        return json.dumps(content, default=convert_object, allow_nan=False).encode()
    except ValueError as error:
        raise InvalidError(f"{content} contains a number that is not finite") from error
