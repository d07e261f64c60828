"""Pointwise ops, which may also depend on the statistics of the image."""

from dataclasses import replace
from functools import partial

import numpy as np
from PIL import ImageOps

from .accuracy import convert_to
from .color import GRAYSCALE_WEIGHTS
from .images import (
    F16,
    F32,
    U8,
    Image,
    f32,
    format_label,
    make_constant_image,
    make_image_variants,
    make_low_contrast_image,
    make_outlier_image,
    make_photo,
)

BRIGHTNESS_FACTORS = (1.7, 0.45, 2.5, 0.8, 1.3, 1.0, 0.0)


def generate_brightness_cases():
    deltas = (0.2, -0.35, 0.5, -0.1, 40.0, -25.0, 0.0)
    for image, delta in zip(make_image_variants((F32, F16, U8)), deltas, strict=True):
        result = image.values + delta
        yield image.make_case(
            "AdjustBrightness", f"delta{delta:g}", result, "formula", [f32(delta)]
        )
    for image, factor in zip(make_image_variants(), BRIGHTNESS_FACTORS, strict=True):
        image, label = replace(image, has_nd_layout=False), f"factor{factor:g}"
        result = np.clip(image.values * factor, 0, image.peak)
        yield image.make_case("AdjustBrightnessV2", label, result, "formula", [f32(factor)])


def generate_contrast_cases():
    # Low-contrast images have a different mean in every image and channel, which noise does not.
    factors = (4.0, 0.45, 5.0, 0.8, 1.3, 3.0, 0.0)
    for image, factor in zip(
        make_image_variants(content=make_low_contrast_image), factors, strict=True
    ):
        for mode in ("chn_wise", "chn_y"):
            x = image.values
            mean = x.mean(axis=(1, 2), keepdims=True)
            if mode == "chn_y" and image.channels == 3:
                mean = (mean @ GRAYSCALE_WEIGHTS)[..., None]
            result = (x - mean) * factor + mean
            if mode == "chn_y":
                result = result.clip(0, image.peak)
            attrs = {} if mode == "chn_wise" and image.has_nd_layout else {"mean_mode": mode}
            label = f"{mode}_factor{factor:g}"
            yield image.make_case("AdjustContrast", label, result, "formula", [f32(factor)], attrs)


def generate_contrast_with_mean_cases():
    for image, mean, factor in [
        (Image("NHWC", U8), f32([90.5, 120.25, 160]), 1.7),
        (Image("NCHW", U8), convert_to([90, 120, 160], U8), 0.45),
        (Image("NHWC", F32, (7, 11)), f32([0.3, 0.5, 0.6]).reshape(1, 1, 1, 3), 2.5),
        (Image("NCHW", F32, (7, 11)), f32([0.3, 0.5, 0.6]).reshape(1, 3, 1, 1), 0.8),
        (Image("HWC", F32, channels=1), f32([0.4]), 0.0),
        (Image("CHW", U8, has_nd_layout=True), f32([110]), 1.3),
        (Image("NCHW", F16, (7, 11), batch=2), convert_to([0.3, 0.5, 0.6], F16), 1.5),
        (Image("HWC", U8, (1, 1)), f32(100), 0.5),
    ]:
        result = (image.values - mean.ravel()) * factor + mean.ravel()
        label, params = f"means{mean.size}_factor{factor:g}", [mean, f32(factor)]
        yield image.make_case("AdjustContrastWithMean", label, result, "formula", params)


def generate_normalize_cases():
    for image, dtype in [
        (Image("NHWC", F32, (7, 11)), None),
        (Image("NCHW", F32, (7, 11)), F32),
        (Image("NCHW", F32, channels=1, has_byte_range=True), F16),
        (Image("NHWC", F16, (7, 11), batch=2), F16),
        (Image("NCHW", F16, (7, 11), has_nd_layout=True), None),
        (Image("NHWC", U8), None),
        (Image("NCHW", U8, (1, 1), batch=2), F32),
    ]:
        mean, deviation = (
            f32(values[: image.channels]).reshape(1, 1, 1, -1) * image.peak
            for values in ([0.485, 0.456, 0.406], [0.229, 0.31, 0.18])
        )
        result, attrs = (image.values - mean) / deviation, {"dtype": dtype} if dtype else {}
        label, params = format_label(attrs), [image.from_nhwc(mean), image.from_nhwc(deviation)]
        yield image.make_case(
            "NormalizeV2", label, result, "formula", params, attrs, dtype=dtype or F32
        )


def generate_to_tensor_cases():
    for image in [
        Image("NHWC", U8),
        Image("NCHW", U8, (7, 11)),
        Image("NHWC", U8, channels=1, batch=2),
        Image("NCHW", U8, (7, 11), channels=1),
        Image("NHWC", U8, (7, 11), batch=2),
        Image("NHWC", U8, (1, 1)),
    ]:
        expected = convert_to(image.values.transpose(0, 3, 1, 2) / 255, F32)
        yield image.make_tensor_case("ImgToTensor", "", expected, "formula")


def stretch_contrast(plane, cutoff=(0, 0), ignore=()):
    """Applies Pillow's autocontrast, generalized to one float channel."""
    low, high = plane.min(), plane.max()
    if any(cutoff) or ignore:
        values = np.sort(np.rint(255 * plane), axis=None)
        values = values[~np.isin(values, ignore)]
        low_cut_count, high_cut_count = (int(len(values) * percent // 100) for percent in cutoff)
        low, high = values[low_cut_count] / 255, values[-1 - high_cut_count] / 255
    return np.clip((plane - low) / (high - low), 0, 1) if high > low else plane


def generate_auto_contrast_cases():
    cutoff_attrs, ignore = {"cutoff": [5.0, 12.5]}, {"ignore": [0, 255]}
    for image, attrs in [
        (Image("NHWC", U8, content=make_low_contrast_image), {}),
        (Image("NCHW", U8, (13, 19), content=make_outlier_image), cutoff_attrs),
        (Image("HWC", U8, channels=1, content=make_outlier_image), ignore),
        (Image("NCHW", U8, (7, 11), batch=2, content=make_outlier_image), cutoff_attrs | ignore),
        (
            Image("NHWC", F32, (7, 11), batch=2, content=make_low_contrast_image),
            {"cutoff": [0.0, 0.0]},
        ),
        (Image("CHW", F32, (7, 11), content=make_outlier_image, has_nd_layout=True), cutoff_attrs),
        (Image("NCHW", F16, channels=1, content=make_outlier_image), ignore),
        (Image("HWC", U8, (5, 5), content=make_constant_image), {}),
        (Image("HWC", F32, (1, 1)), {}),
    ]:
        if image.dtype == U8:
            options = {key: tuple(value) for key, value in attrs.items()}
            result = image.map_pillow_images(partial(ImageOps.autocontrast, **options))
            oracle = "Pillow autocontrast"
        else:
            planes = [
                [stretch_contrast(p, **attrs) for p in x.transpose(2, 0, 1)] for x in image.values
            ]
            result, oracle = np.transpose(planes, (0, 2, 3, 1)), "formula"
        yield image.make_case("AutoContrast", format_label(attrs), result, oracle, [], attrs)


def generate_equalize_cases():
    for image in [
        Image("NHWC", U8, (33, 41), content=make_photo),
        Image("NCHW", U8, (20, 27), content=make_low_contrast_image),
        Image("HWC", U8, (40, 53), channels=1, content=make_outlier_image),
        Image("CHW", U8, (20, 27), channels=1, has_nd_layout=True),
        Image("NHWC", U8, (20, 27), channels=1, batch=2, content=make_low_contrast_image),
        Image("HWC", U8, (20, 27), content=make_constant_image),
        Image("HWC", U8, (5, 5)),  # The histogram step is 0, so the image is unchanged.
    ]:
        result = image.map_pillow_images(ImageOps.equalize)
        yield image.make_case("Equalize", "", result, "Pillow equalize", is_exact=True)


def generate_invert_cases():
    for image in make_image_variants():
        result = image.peak - image.values
        yield image.make_case("Invert", "", result, "formula", is_exact=image.dtype == U8)


def generate_posterize_cases():
    images = make_image_variants((U8,))
    for bits, image in zip((4, 1, 2, 3, 5, 6, 7, 8), images + images[:1], strict=True):
        result, attrs = (
            image.map_pillow_images(partial(ImageOps.posterize, bits=bits)),
            {"bits": bits},
        )
        label = format_label(attrs)
        yield image.make_case(
            "Posterize", label, result, "Pillow posterize", [], attrs, is_exact=True
        )
    image, attrs = images[1], {"bits": 0}  # Pillow rejects bits=0.
    black_pixels = np.zeros_like(image.pixels)
    yield image.make_case(
        "Posterize", format_label(attrs), black_pixels, "formula", [], attrs, is_exact=True
    )


def generate_solarize_cases():
    threshold_ranges = ([128, 255], [50, 180], [0.25, 0.75], [0.5, 1], [0, 0.375], [0, 1], [0, 255])
    for image, (low, high) in zip(make_image_variants(), threshold_ranges, strict=True):
        x, attrs = image.values, {"threshold": [float(low), float(high)]}
        result = np.where((low <= x) & (x <= high), image.peak - x, x)
        is_exact = image.dtype == U8
        yield image.make_case(
            "Solarize", format_label(attrs), result, "formula", [], attrs, is_exact=is_exact
        )


def generate_cases():
    yield from generate_brightness_cases()
    yield from generate_contrast_cases()
    yield from generate_contrast_with_mean_cases()
    yield from generate_normalize_cases()
    yield from generate_to_tensor_cases()
    yield from generate_auto_contrast_cases()
    yield from generate_equalize_cases()
    yield from generate_invert_cases()
    yield from generate_posterize_cases()
    yield from generate_solarize_cases()
