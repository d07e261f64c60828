"""The peers' decoders and resizers, each called through its fastest API."""

import importlib
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from cases import Array, Call, ConvertingCall, Size, get_scratch_buffer
from native import Normalizer


class LazyModule:
    """Imports a module on first use, since some take seconds to import."""

    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        vars(self)[name] = getattr(importlib.import_module(self._module), name)
        return vars(self)[name]


cv2, kornia, torch, vips = map(LazyModule, ["cv2", "kornia_rs", "torch", "pyvips"])
pillow, image_ops = map(LazyModule, ["PIL.Image", "PIL.ImageOps"])
torchvision, transformers = map(LazyModule, ["torchvision", "transformers"])
onnx, onnxruntime = map(LazyModule, ["onnx", "onnxruntime"])
cykooz, imagecodecs, simplejpeg = map(LazyModule, ["cykooz_resizer", "imagecodecs", "simplejpeg"])

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
NORMALIZED_QUANTIZATION_STEP = (
    1.01 / 255 / min(IMAGENET_STD)
)  # One 8-bit level after normalization.
CROP_SIZE = Size(224, 224)
normalize_imagenet = Normalizer(IMAGENET_MEAN, IMAGENET_STD)
normalize_to_unit_range = Normalizer([0] * 3, [1] * 3)


class ResizeAndCrop(NamedTuple):
    """An antialiased resize, followed by a crop of CROP_SIZE at (left, top)."""

    source_size: Size
    resized_size: Size
    left: int
    top: int
    mode: str  # The filter, which is "bilinear" or "bicubic".

    @classmethod
    def from_short_side(cls, size: Size, short_side: int, mode: str) -> "ResizeAndCrop":
        """The crop is centered. An odd margin is rounded down."""
        resized_size = Size(*(short_side * extent // min(size) for extent in size))
        left, top = ((extent - CROP_SIZE.width) // 2 for extent in resized_size)
        return cls(size, resized_size, left, top, mode)

    @property
    def source_box(self) -> tuple[float, ...]:
        """The crop in source coordinates, as (left, top, right, bottom)."""
        corners = [self.left, self.top, self.left + CROP_SIZE.width, self.top + CROP_SIZE.height]
        box = np.multiply(corners, self.source_size * 2) / (self.resized_size * 2)
        return tuple(box.tolist())

    def crop_resized_image(self, image: Array) -> Array:
        return image[self.top :, self.left :][: CROP_SIZE.height, : CROP_SIZE.width]

    def run_pillow(self, image: Array) -> Array:
        resample = getattr(pillow, self.mode.upper())
        return np.asarray(pillow.fromarray(image).resize(CROP_SIZE, resample, self.source_box))

    def run_torch(self, image: Array) -> Array:
        return self.crop_resized_image(resize_with_torch(image, self.resized_size, self.mode, True))

    def run_kornia(self, image: Array) -> Array:
        """kornia-rs antialiases only its bicubic filter."""
        return self.crop_resized_image(resize_with_kornia(image, self.resized_size, self.mode))

    def run_vips(self, image: Array) -> Array:
        """libvips evaluates lazily, so it computes only the crop."""
        source = vips.Image.new_from_memory(image.data, *self.source_size, 3, "uchar")
        x_scale, y_scale = np.divide(self.resized_size, self.source_size).tolist()
        kernel = self.mode.removeprefix("bi")
        resized_image = source.resize(x_scale, vscale=y_scale, kernel=kernel, gap=0)
        return resized_image.crop(self.left, self.top, *CROP_SIZE).numpy()


def resize_with_opencv(image: Array, size: Size) -> Array:
    return cv2.resize(image, size, get_scratch_buffer((size.height, size.width, 3)))


def resize_with_kornia(image: Array, size: Size, mode: str) -> Array:
    return kornia.imgproc.resize(image, size[::-1], mode, antialias=True)


def resize_with_torch(image: Array, size: Size, mode: str, antialias: bool) -> Array:
    """Keeps the channels-last layout, for which torch has 8-bit SIMD kernels."""
    batch = torch.from_numpy(image)[None].permute(0, 3, 1, 2)
    resized_image = torch.nn.functional.interpolate(
        batch, size[::-1], mode=mode, antialias=antialias
    )
    return resized_image.numpy()[0].transpose(1, 2, 0)


@cache
def get_fast_resizer() -> Any:
    """Returns the shared Resizer, which reuses its buffers and selects the best CPU extension."""
    return cykooz.Resizer()


def make_fast_resize_options(mode: str, antialias: bool, box: tuple[float, ...] = ()) -> Any:
    """`box` is (left, top, right, bottom) in the source."""
    options = cykooz.ResizeOptions(use_alpha=False)
    # ResizeAlg has no constructor for `interpolation`, the algorithm without antialiasing.
    algorithm = cykooz.Algorithm.convolution if antialias else cykooz.Algorithm.interpolation
    kernel = cykooz.FilterType.catmull_rom if mode == "bicubic" else cykooz.FilterType.bilinear
    options.rust_options = options.rust_options.set_resize_alg(algorithm.value, kernel.value, 2)
    if box:
        options.crop_box = cykooz.CropBox(box[0], box[1], box[2] - box[0], box[3] - box[1])
    return options


class FastImage:
    """An image of fast_image_resize, which np.asarray copies out."""

    def __init__(self, size: Size, channel_count: int, dtype: Any, pixels: bytes | None) -> None:
        self._shape, self._dtype = (size.height, size.width, channel_count), dtype
        suffix = f"x{channel_count}" if channel_count > 1 else ""
        pixel_type = cykooz.PixelType[("U8" if dtype == np.uint8 else "F32") + suffix]
        self.data = cykooz.ImageData(*size, pixel_type, pixels)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return np.frombuffer(self.data.get_buffer(), self._dtype).reshape(self._shape)


def make_fast_resize_call(
    size: Size,
    mode: str,
    antialias: bool,
    box: tuple[float, ...] = (),
    write_output: Call | None = None,
) -> Call:
    """Runs fast_image_resize on an interleaved array, and applies `write_output` to the result.

    Its Python binding copies the source into an ImageData, whereas its Rust API borrows the
    memory, so that copy is not timed.
    """

    @cache
    def create_state(channel_count: int, dtype: Any) -> tuple[FastImage, Any]:
        options = make_fast_resize_options(mode, antialias, box)
        return FastImage(size, channel_count, dtype, None), options

    def convert_input(image: Array) -> Any:
        height, width, channel_count = image.shape[-3:]
        source = FastImage(Size(width, height), channel_count, image.dtype, image.tobytes())
        return source.data, *create_state(channel_count, image.dtype)

    def resize_image(arguments: Any, out: Array) -> Any:
        source, resized_image, options = arguments
        get_fast_resizer().resize(source, resized_image.data, options)
        return write_output(np.asarray(resized_image), out) if write_output else resized_image

    return ConvertingCall(convert_input, resize_image)


def make_zero_copy_fast_resizer(geometry: ResizeAndCrop) -> Callable[[Array], Array]:
    """Runs fast_image_resize on a decoder's reused buffer of 1 or 4 channels, with no copy.

    The binding borrows the memory of Pillow images, and Pillow can map such a buffer.
    """
    wrappers_by_address: dict[int, tuple[Any, Any, Any, Array]] = {}

    def map_buffer(pixels: Array) -> Any:
        # CMYK is the mappable 4-channel mode to which the binding applies no alpha handling.
        mode = "L" if pixels.shape[2] == 1 else "CMYK"
        return pillow.frombuffer(mode, pixels.shape[1::-1], pixels, "raw", mode, 0, 1)

    def resize_image(image: Array) -> Array:
        if (address := image.ctypes.data) not in wrappers_by_address:
            pixels = np.empty((*CROP_SIZE[::-1], image.shape[2]), np.uint8)
            options = make_fast_resize_options(geometry.mode, True, geometry.source_box)
            wrappers_by_address[address] = map_buffer(image), map_buffer(pixels), options, pixels
        *arguments, resized_image = wrappers_by_address[address]
        get_fast_resizer().resize_pil(*arguments)
        return resized_image

    return resize_image


def decode_with_opencv(file: Array) -> Array:
    return cv2.imdecode(file, cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION)


def decode_with_torchvision(file: Array, mode: str = "RGB") -> Array:
    return torchvision.io.decode_image(torch.from_numpy(file), mode).numpy().transpose(1, 2, 0)
