"""Ops that mix a pixel's channels: hue, saturation, gray and color conversions."""

from dataclasses import replace

import cv2
import numpy as np

from .accuracy import convert_to, make_case
from .images import (
    F16,
    F32,
    U8,
    Image,
    f32,
    format_label,
    make_image_variants,
    make_noise,
    make_outlier_image,
)

GRAYSCALE_WEIGHTS = np.array([0.299, 0.587, 0.114])
LUMA_WEIGHTS = {"BT601": (0.299, 0.114), "BT709": (0.2126, 0.0722)}  # The weights of red and blue.


def adjust_hsv(image, hue_shift=0.0, scale=1.0):
    def adjust_pixels(x):
        hsv = cv2.cvtColor(x / image.peak, cv2.COLOR_RGB2HSV)
        hsv[..., 0] = (hsv[..., 0] + 360 * hue_shift) % 360
        hsv[..., 1] = np.clip(hsv[..., 1] * scale, 0, 1)
        return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB) * image.peak

    return image.map_images(adjust_pixels, F32)  # OpenCV's 8-bit HSV is too coarse.


def make_color_images(dtypes=(U8, F32, F16)):
    return [
        *make_image_variants(dtypes, gray_channel_count=3),
        Image("NHWC", F32, (7, 11), content=make_outlier_image),
    ]


def generate_hue_cases():
    hue_shifts = (0.1, -0.3, 0.5, -0.85, 1.0, 0.0, 0.7, 0.25)
    for image, hue_shift in zip(make_color_images(), hue_shifts, strict=True):
        result, label = adjust_hsv(image, hue_shift=hue_shift), f"delta{hue_shift:g}"
        yield image.make_case("AdjustHue", label, result, "cv2 HSV", [f32(hue_shift)])


def generate_saturation_cases():
    scales = (1.6, 0.4, 2.5, 0.0, 0.7, 1.0, 1.3, 3.0)
    for image, scale in zip(make_color_images((F32, U8, F16)), scales, strict=True):
        image = replace(image, has_nd_layout=False)  # Only the layout identifies the channel axis.
        result, label = adjust_hsv(image, scale=scale), f"scale{scale:g}"
        yield image.make_case("AdjustSaturation", label, result, "cv2 HSV", [f32(scale)])
    for image, scale in zip(make_color_images(), scales, strict=True):
        x, label = image.values, f"scale{scale:g}"
        result = np.clip(
            scale * x + (1 - scale) * (x @ GRAYSCALE_WEIGHTS)[..., None], 0, image.peak
        )
        yield image.make_case("AdjustSaturationV2", label, result, "formula", [f32(scale)])


def convert_with_opencv(image, mode):
    conversion_code = getattr(cv2, f"COLOR_{mode}")
    return image.map_images(
        lambda x: cv2.cvtColor(x, conversion_code), U8 if image.dtype == U8 else F32
    )


def generate_grayscale_cases():
    for image, channel_count in zip(
        make_image_variants(gray_channel_count=3), (1, 3, None, 1, 3, None, 3), strict=True
    ):
        attrs = {"output_channels": channel_count} if channel_count else {}
        result = convert_with_opencv(image, "RGB2GRAY").repeat(channel_count or 1, axis=3)
        yield image.make_case(
            "RgbToGrayscale", format_label(attrs), result, "cv2.cvtColor", [], attrs
        )


def generate_convert_color_cases():
    other_images = [
        Image("NCHW", F32, (7, 11)),
        Image("HWC", F16, (7, 11)),
        Image("NCHW", U8, (7, 11), batch=2),
        Image("CHW", F16, (5, 5), has_nd_layout=True),
        Image("NHWC", F32, (1, 1), batch=2),
    ]
    modes_by_channel_count = {
        1: ["GRAY2BGR", "GRAY2BGRA"],
        3: ["BGR2BGRA", "BGR2RGBA", "BGR2RGB", "BGR2GRAY", "RGB2GRAY"],
        4: ["BGRA2BGR", "RGBA2BGR", "BGRA2RGBA", "BGRA2GRAY", "RGBA2GRAY"],
    }
    for channels, mode_names in modes_by_channel_count.items():
        for mode, other_image in zip(mode_names, other_images, strict=False):
            for base_image in (Image("NHWC", U8, (7, 19)), other_image):
                image, attrs = replace(base_image, channels=channels), {"mode": mode}
                result, is_exact = convert_with_opencv(image, mode), not mode.endswith("GRAY")
                yield image.make_case(
                    "ConvertColor", mode, result, "cv2.cvtColor", [], attrs, is_exact=is_exact
                )


def compute_rgb_from_yuv(frame, order, matrix, is_limited_range):
    height = len(frame) * 2 // 3
    y = frame[:height].astype(float)
    chroma = frame[height:].reshape(height // 2, -1, 2).repeat(2, 0).repeat(2, 1) - 128.0
    if is_limited_range:
        y, chroma = np.maximum(y - 16, 0) * 255 / 219, chroma * 255 / 224
    u, v = np.moveaxis(chroma if order == "NV12" else chroma[..., ::-1], 2, 0)
    red_weight, blue_weight = LUMA_WEIGHTS[matrix]
    red, blue = y + 2 * (1 - red_weight) * v, y + 2 * (1 - blue_weight) * u
    return np.dstack(
        [red, (y - red_weight * red - blue_weight * blue) / (1 - red_weight - blue_weight), blue]
    )


def generate_yuv_to_rgb_cases():
    planar_attrs = {"data_format": "CHW"}
    for shape, attrs in [
        ((18, 16), {}),
        ((1, 21, 22), {"format": "NV21", "matrix": "BT601", "range": "limited", **planar_attrs}),
        ((2, 9, 10), {"format": "NV12", "data_format": "HWC"}),
        ((18, 16), {"range": "full", **planar_attrs}),
        ((1, 21, 22), {"matrix": "BT709"}),
        ((2, 9, 10), {"format": "NV21", "matrix": "BT709", "range": "full", **planar_attrs}),
        ((3, 2), {"format": "NV21"}),
    ]:
        x = convert_to(255 * make_noise(shape), U8)
        frames = x.reshape(-1, *shape[-2:])
        order, matrix = attrs.get("format", "NV12"), attrs.get("matrix", "BT601")
        is_limited_range = attrs.get("range") != "full"
        rgb, oracle = (
            [compute_rgb_from_yuv(frame, order, matrix, is_limited_range) for frame in frames],
            "formula",
        )
        if matrix == "BT601" and is_limited_range:
            conversion_code = getattr(cv2, f"COLOR_YUV2RGB_{order}")
            rgb, oracle = [cv2.cvtColor(frame, conversion_code) for frame in frames], "cv2.cvtColor"
        expected = convert_to(rgb if len(shape) == 3 else rgb[0], U8)
        if attrs.get("data_format") == "CHW":
            expected = np.moveaxis(expected, -1, -3)
        label = f"{format_label(attrs)}_{'x'.join(map(str, shape))}"
        yield make_case("YUVToRGB", label, [x], attrs, [expected], oracle)


def generate_cases():
    yield from generate_hue_cases()
    yield from generate_saturation_cases()
    yield from generate_grayscale_cases()
    yield from generate_convert_color_cases()
    yield from generate_yuv_to_rgb_cases()
