"""Ops over a neighborhood: GaussianBlur, AdjustSharpness and Correlation."""

from functools import partial

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import ImageEnhance

from .accuracy import convert_to, make_case
from .images import (
    F16,
    F32,
    I8,
    I32,
    U8,
    Image,
    f32,
    format_label,
    make_image_variants,
    make_white_image,
)
from .warp import CV_BORDERS


def generate_gaussian_blur_cases():
    for image, size, sigma, mode in [
        (Image("NHWC", U8), [3, 3], [0.8, 0.8], None),
        (Image("NCHW", U8, (13, 19)), [5, 5], [1.1, 2.0], "reflect"),
        (Image("NHWC", F32, (7, 11)), [5, 3], [1.5, 0.7], "reflect"),
        (Image("NCHW", F32, channels=1), [1, 5], [1.0, 1.3], "constant"),
        (Image("HWC", U8), [7, 7], [2.0, 2.0], "edge"),
        (Image("CHW", F16), [3, 7], [0.6, 1.8], "symmetric"),
        (Image("NHWC", U8, channels=1, batch=2), [7, 1], [3.0, 1.0], "symmetric"),
        (Image("NCHW", U8, (7, 11), batch=2), [1, 1], [1.0, 1.0], None),
        (Image("HWC", U8, content=make_white_image), [5, 7], [1.2, 1.7], "reflect"),
        (Image("HWC", F32, (5, 5)), [7, 7], [2.0, 2.0], "reflect"),
        (Image("HWC", U8, (1, 1)), [3, 3], [1.0, 1.0], "constant"),
    ]:
        attrs = {"kernel_size": size, "sigma": sigma} | ({"padding_mode": mode} if mode else {})
        border = CV_BORDERS[mode or "constant"]
        blur_image = partial(
            cv2.GaussianBlur, ksize=size, sigmaX=sigma[0], sigmaY=sigma[1], borderType=border
        )
        label, result = format_label(attrs), image.map_images(blur_image)
        yield image.make_case("GaussianBlur", label, result, "cv2.GaussianBlur", [], attrs)


def compute_sharpened_image(image, factor):
    if image.dtype == U8:
        return image.map_pillow_images(
            lambda x: ImageEnhance.Sharpness(x).enhance(factor)
        ), "Pillow"
    x, blurred_values = image.values, image.values
    window_sums = sliding_window_view(x, (3, 3), axis=(1, 2)).sum(axis=(4, 5))
    blurred_values[:, 1:-1, 1:-1] = (window_sums + 4 * x[:, 1:-1, 1:-1]) / 13
    return np.clip(blurred_values + factor * (x - blurred_values), 0, 1), "formula"


def generate_sharpness_cases():
    images = [*make_image_variants(), Image("NHWC", U8, (5, 5), channels=1, batch=2)]
    for image, factor in zip(images, (2.0, 0.4, 3.5, 0.0, 1.6, 1.0, 2.0, 5.0), strict=True):
        result, oracle = compute_sharpened_image(image, factor)
        yield image.make_case("AdjustSharpness", f"factor{factor:g}", result, oracle, [f32(factor)])


def generate_correlation_cases():
    for order, dtype, batch, channels, window, groups in [
        ("NCHW", F32, 1, 3, (3, 5), None),
        ("NHWC", F32, 2, 3, (4, 2), 3),
        ("NHWC", F32, 1, 1, (1, 1), 1),
        ("NCHW", F32, 1, 3, (9, 13), 3),  # The filter is as large as the image.
        ("NCHW", F16, 2, 3, (3, 3), 3),
        ("NHWC", F16, 1, 3, (2, 3), 1),
        ("NCHW", I8, 2, 3, (3, 4), 1),
        ("NHWC", I8, 1, 4, (4, 3), 4),
    ]:
        image, kernel = (Image(order, dtype, size, channels, batch) for size in ((9, 13), window))
        windows = sliding_window_view(image.values, window, axis=(1, 2))
        result = np.einsum("nijcuv,nuvc->nijc", windows, kernel.values)
        if groups != channels:
            result = result.sum(axis=3, keepdims=True)
        expected = [image.from_nhwc(convert_to(result, I32 if dtype == I8 else dtype))]
        inputs, attrs = [kernel.tensor, image.tensor], {"groups": groups} if groups else {}
        label = f"{format_label({**attrs, 'window': window})}_{order.lower()}_{dtype}"
        yield make_case(
            "Correlation",
            label,
            inputs,
            attrs,
            expected,
            "formula",
            layout=order,
            is_exact=dtype == I8,
        )


def generate_cases():
    yield from generate_gaussian_blur_cases()
    yield from generate_sharpness_cases()
    yield from generate_correlation_cases()
