"""Seeded test images. Oracles see them as NHWC; a case holds them in the image's own order."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import PIL.Image

from .accuracy import convert_to, make_case

U8, F16, F32, F64 = (np.dtype(name) for name in ("uint8", "float16", "float32", "float64"))
I8, I16, I32, I64 = (np.dtype(name) for name in ("int8", "int16", "int32", "int64"))
U16, U32 = np.dtype("uint16"), np.dtype("uint32")

# The ops that have a data_format attribute, with its default.
DEFAULT_DATA_FORMATS = {
    "AdjustContrast": "HWC",
    "AdjustContrastWithMean": "HWC",
    "AdjustHue": "HWC",
    "AdjustSaturationV2": "CHW",
    "AdjustSharpness": "HWC",
    "AutoContrast": "HWC",
    "ConvertColor": "HWC",
    "EncodeJpeg": "HWC",
    "Equalize": "HWC",
    "Erase": "HWC",
    "ImgCrop": "CHW",
    "Invert": "HWC",
    "Posterize": "HWC",
    "ResizeV2": "HWC",
    "RgbToGrayscale": "HWC",
    "Rotate": "HWC",
    "Solarize": "HWC",
    "WarpAffineV2": "HWC",
    "WarpPerspective": "CHW",
}


def i32(values):
    return np.array(values, I32)


def i64(values):
    return np.array(values, I64)


def f32(values):
    return np.array(values, F32)


def make_noise(shape):
    # Few distinct values compress well; steps of 1/253 are exact in neither uint8 nor float16.
    return np.random.RandomState(shape).randint(0, 254, shape) / 253


def make_low_contrast_image(shape):
    """Returns noise in a narrow range that differs for every image and channel."""
    batch, _, _, channels = shape
    minima = np.linspace(0.1, 0.5, batch * channels).reshape(batch, 1, 1, channels)
    return minima + 0.4 * make_noise(shape) ** 2


def make_outlier_image(shape):
    """Returns low-contrast noise with black, white and gray pixels, as outliers with no hue."""
    x = make_low_contrast_image(shape)
    x[:, 0, :3], x[:, 1, :3], x[:, 2, :3] = 0.0, 1.0, 0.4
    return x


def make_constant_image(shape):
    return np.full(shape, 0.8)


def make_white_image(shape):
    return np.ones(shape)


def make_smooth_image(shape):
    n, y, x, c = np.indices(shape)
    return 0.5 + 0.2 * np.sin(x / 4 + c + n) + 0.2 * np.cos(y / 5 - 2 * c)


def make_photo(shape):
    _, height, width, channels = shape
    with PIL.Image.open(Path(__file__).parents[2] / "examples" / "rocket.jpg") as file:
        crop = file.convert("RGB" if channels == 3 else "L").crop(
            (300, 340, 300 + width, 340 + height)
        )
    return np.asarray(crop).reshape(shape) / 255


# The suffix of a case name for each content function other than make_noise.
CONTENT_LABELS = {
    make_low_contrast_image: "low_contrast",
    make_outlier_image: "outliers",
    make_constant_image: "flat",
    make_white_image: "white",
    make_smooth_image: "smooth",
    make_photo: "photo",
}


@dataclass(frozen=True)
class Image:
    order: str  # The axis order: HWC, CHW, NHWC or NCHW.
    dtype: np.dtype
    size: tuple[int, int] = (12, 16)
    channels: int = 3
    batch: int = 1
    content: Callable = make_noise  # Maps an NHWC shape to values in [0, 1].
    has_byte_range: bool = False  # Whether floats span 0..255 instead of 0..1.
    has_nd_layout: bool = False  # Whether the graph declares no layout.

    @property
    def peak(self):
        return 1.0 if self.dtype.kind == "f" and not self.has_byte_range else 255.0

    @property
    def channels_last(self):
        return self.order.endswith("C")

    @property
    def pixels(self):
        """The NHWC pixels in the image's dtype. Integers span their range, up to 32 bits."""
        unit_values = self.content((self.batch, *self.size, self.channels))
        if self.dtype.kind == "f":
            return convert_to(unit_values * self.peak, self.dtype)
        limits = np.iinfo(I32 if self.dtype == I64 else self.dtype)
        return convert_to(limits.min + unit_values * (limits.max - limits.min), self.dtype)

    @property
    def values(self):
        return self.pixels.astype(F64)

    @property
    def tensor(self):
        return self.from_nhwc(self.pixels)

    def from_nhwc(self, nhwc):
        x = nhwc if self.channels_last else nhwc.transpose(0, 3, 1, 2)
        return x if len(self.order) == 4 else x.squeeze(0)

    def map_images(self, function, dtype=F64):
        """Applies an HWC function to every image, restoring a channel axis that it drops."""
        return np.stack([np.atleast_3d(function(x)) for x in self.pixels.astype(dtype)])

    def map_pillow_images(self, function):
        def apply_function(x):
            return np.asarray(function(PIL.Image.fromarray(x[..., 0] if self.channels == 1 else x)))

        return self.map_images(apply_function, U8)

    def make_case(
        self, op, label, result, oracle, params=(), attrs=None, *, dtype=None, is_exact=False
    ):
        """Returns a case with this image as input 0 and the NHWC `result` as output."""
        expected = self.from_nhwc(convert_to(result, dtype or self.dtype))
        return self.make_tensor_case(op, label, expected, oracle, params, attrs, is_exact=is_exact)

    def make_tensor_case(
        self, op, label, expected, oracle, params=(), attrs=None, *, is_exact=False
    ):
        """Returns a case whose output already has its final axis order and dtype."""
        attrs = dict(attrs or {})
        data_format = self.order[-3:]
        # Rank-3 cases leave a default data_format out, so that the default is tested too.
        if op in DEFAULT_DATA_FORMATS and self.order != DEFAULT_DATA_FORMATS[op]:
            attrs["data_format"] = data_format
        layout = "ND" if self.has_nd_layout else f"N{data_format}"
        shape = "x".join(map(str, self.tensor.shape))
        label_parts = [label, self.order.lower(), "nd" * self.has_nd_layout, self.dtype.name, shape]
        if self.content is not make_noise:
            label_parts.append(CONTENT_LABELS[self.content])
        name = "_".join(filter(None, label_parts))
        inputs = [self.tensor, *params]
        return make_case(
            op, name, inputs, attrs, [expected], oracle, layout=layout, is_exact=is_exact
        )


def make_image_variants(dtypes=(U8, F32, F16), gray_channel_count=1, **options):
    """Returns seven images that together cover the orders, types, batches and channel counts."""
    first_dtype, second_dtype, third_dtype = (dtypes * 3)[:3]
    return [
        Image("NHWC", first_dtype, **options),
        Image("NCHW", first_dtype, (13, 19), **options),
        Image("HWC", second_dtype, (7, 11), has_nd_layout=True, **options),
        Image("CHW", second_dtype, channels=gray_channel_count, **options),
        Image("NHWC", third_dtype, (7, 11), channels=gray_channel_count, batch=2, **options),
        Image("NCHW", third_dtype, (7, 11), batch=2, has_nd_layout=True, **options),
        Image("HWC", first_dtype, (1, 1), **options),
    ]


def format_label(attrs):
    """Returns a label that lists the attribute values."""

    def format_attribute(key, value):
        if isinstance(value, str | np.dtype):
            return str(value)
        if isinstance(value, bool):
            return key if value else f"no_{key}"
        return key + "x".join(f"{number:g}" for number in np.ravel(value))

    return "_".join(format_attribute(key, value) for key, value in attrs.items()) or "default"
