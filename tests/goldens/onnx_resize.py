"""ONNX's Resize. Nearest cases put ties only where floating point computes them exactly."""

import cv2
import numpy as np
import PIL.Image

from tests.support.pillow import resize_width_first as resize_width_first

from . import reference
from .accuracy import convert_to
from .images import F16, F32, F64, I32, U8, Image, f32, format_label, i32, i64, make_white_image
from .resize import resize_with_opencv

LINEAR_ATTRS, CUBIC_ATTRS = {"mode": "linear"}, {"mode": "cubic"}
ANTIALIAS_ATTRS = {"antialias": 1}
PILLOW_ATTRS = {**ANTIALIAS_ATTRS, "exclude_outside": 1, "cubic_coeff_a": -0.5}


def make_transform_attribute(name):
    return {"coordinate_transformation_mode": name}


def list_axis_values(image, spatial_entries, batch, channels):
    """Returns one entry for each dimension of the image's tensor."""
    entries = {"N": batch, "H": spatial_entries[0], "W": spatial_entries[1], "C": channels}
    return [entries[letter] for letter in image.order]


def make_sizes(image, size):
    return i64(list_axis_values(image, size, image.batch, image.channels))


def make_sized_case(image, size, attrs, result, oracle):
    label, params = format_label({**attrs, "to": size}), [None, None, make_sizes(image, size)]
    is_exact = attrs.get("mode", "nearest") == "nearest"
    return image.make_case("Resize", label, result, oracle, params, attrs, is_exact=is_exact)


def generate_opencv_cases():
    for image, size, attrs in [
        (Image("NCHW", U8), (17, 23), LINEAR_ATTRS),
        (Image("NHWC", U8), (7, 11), LINEAR_ATTRS | make_transform_attribute("half_pixel")),
        (
            Image("NCHW", F32),
            (7, 21),
            LINEAR_ATTRS | make_transform_attribute("pytorch_half_pixel"),
        ),
        (Image("NCHW", U8), (17, 23), CUBIC_ATTRS),
        (
            Image("NHWC", F32, channels=1),
            (9, 21),
            CUBIC_ATTRS | make_transform_attribute("pytorch_half_pixel"),
        ),
        (Image("CHW", F16, has_nd_layout=True), (7, 11), LINEAR_ATTRS),
        (Image("NCHW", U8, (1, 1)), (5, 5), CUBIC_ATTRS),
    ]:
        interpolation_flag = cv2.INTER_LINEAR if attrs["mode"] == "linear" else cv2.INTER_CUBIC
        yield make_sized_case(
            image, size, attrs, resize_with_opencv(image, size, interpolation_flag), "cv2.resize"
        )


def resize_with_pillow(image, size, mode):
    kernel = PIL.Image.Resampling["BILINEAR" if mode == "linear" else "BICUBIC"]
    return image.map_pillow_images(lambda x: resize_width_first(x, size[::-1], kernel))


def generate_pillow_cases():
    for image, size, attrs in [
        (Image("NCHW", U8, (20, 27)), (7, 11), LINEAR_ATTRS),
        (Image("NHWC", U8, (20, 27)), (13, 17), CUBIC_ATTRS),
        (Image("NCHW", U8), (19, 25), CUBIC_ATTRS),  # Overshoot tests the clamp between passes.
        (Image("NHWC", U8, channels=1, batch=2), (19, 10), CUBIC_ATTRS),
        (
            Image("HWC", U8, (20, 27), content=make_white_image, has_nd_layout=True),
            (7, 11),
            CUBIC_ATTRS,
        ),
    ]:
        result = resize_with_pillow(image, size, attrs["mode"])
        yield make_sized_case(image, size, attrs | PILLOW_ATTRS, result, "Pillow resize")


def generate_sizes_cases():
    for image, size, attrs in [
        (Image("NCHW", U8), (6, 32), {}),
        (Image("NCHW", U8), (6, 32), {"nearest_mode": "round_prefer_ceil"}),
        (
            Image("NCHW", U8),
            (17, 11),
            make_transform_attribute("asymmetric") | {"nearest_mode": "floor"},
        ),
        (
            Image("NHWC", F32),
            (7, 21),
            make_transform_attribute("asymmetric") | {"nearest_mode": "floor"},
        ),
        (
            Image("NCHW", I32, channels=1),
            (7, 21),
            make_transform_attribute("asymmetric") | {"nearest_mode": "ceil"},
        ),
        (
            Image("NHWC", F16, (7, 11), channels=1, batch=2),
            (13, 21),
            {"mode": "nearest", "nearest_mode": "round_prefer_floor"}
            | make_transform_attribute("align_corners"),
        ),
        (Image("NCHW", U8), (17, 11), LINEAR_ATTRS | make_transform_attribute("asymmetric")),
        (
            Image("NCHW", F32, channels=1, batch=2),
            (7, 21),
            LINEAR_ATTRS | make_transform_attribute("align_corners"),
        ),
        (
            Image("NCHW", F64, (5, 5)),
            (1, 1),
            LINEAR_ATTRS | make_transform_attribute("pytorch_half_pixel"),
        ),
        (Image("NHWC", U8), (17, 11), CUBIC_ATTRS | make_transform_attribute("align_corners")),
        (Image("NCHW", F32, channels=1), (17, 21), CUBIC_ATTRS | {"cubic_coeff_a": -0.5}),
        (Image("NCHW", F32, channels=1), (17, 21), CUBIC_ATTRS | {"exclude_outside": 1}),
        (Image("NCHW", U8, (20, 27)), (7, 11), LINEAR_ATTRS | ANTIALIAS_ATTRS),
        (Image("NCHW", U8), (19, 13), CUBIC_ATTRS | ANTIALIAS_ATTRS),
        (Image("NCHW", F32, (20, 27), channels=1), (7, 11), LINEAR_ATTRS | ANTIALIAS_ATTRS),
        (Image("NHWC", F32), (19, 10), CUBIC_ATTRS | PILLOW_ATTRS),
        (
            Image("NCHW", F16, channels=1),
            (7, 11),
            CUBIC_ATTRS | ANTIALIAS_ATTRS | make_transform_attribute("asymmetric"),
        ),
    ]:
        is_clamped = image.dtype == U8 and "antialias" in attrs
        options = {"transform_intermediate": lambda x: x.clip(0, 255)} if is_clamped else {}
        result = reference.resize_image(image.values, size, attrs, **options)
        yield make_sized_case(image, size, attrs, result, "ONNX Resize")


def generate_scale_and_roi_cases():
    """Scales, regions, axes and aspect policies: the reference evaluates the unmodified node."""
    planar_image, packed_image = Image("NCHW", U8, channels=1), Image("NHWC", U8, (8, 10))
    float_image = Image("NCHW", F32, (9, 13), channels=1)
    empty_tensor, exact_scales, fractional_scales = (
        f32([]),
        f32([1, 1, 0.5, 1.25]),
        f32([1, 1, 0.75, 1.375]),
    )
    roi_attrs = LINEAR_ATTRS | make_transform_attribute("tf_crop_and_resize")
    inner_roi, out_of_bounds_roi = (
        f32([0, 0, 0.1, 0.23, 1, 1, 0.87, 0.9]),
        np.array([-0.2, 0.3, 0.7, 1.25]),
    )
    spatial_attrs, policy_key = {"axes": [2, 3]}, "keep_aspect_ratio_policy"
    for label, image, params, attrs in [
        ("whole_scales", planar_image, [None, exact_scales], LINEAR_ATTRS),
        ("whole_scales", packed_image, [empty_tensor, f32([1, 2, 1.5, 1])], {}),
        ("fractional_scales", float_image, [None, fractional_scales], LINEAR_ATTRS),
        (
            "fractional_scales",
            float_image,
            [None, fractional_scales],
            LINEAR_ATTRS | ANTIALIAS_ATTRS,
        ),
        (
            "fractional_scales",
            float_image,
            [None, fractional_scales],
            CUBIC_ATTRS | make_transform_attribute("half_pixel_symmetric"),
        ),
        (
            "empty_scales",
            planar_image,
            [empty_tensor, empty_tensor, i64([1, 1, 7, 11])],
            LINEAR_ATTRS,
        ),
        ("inside", float_image, [inner_roi, None, i64([1, 1, 7, 11])], roi_attrs),
        ("same_size", float_image, [inner_roi, None, i64([1, 1, 9, 13])], roi_attrs),
        (
            "outside",
            planar_image,
            [out_of_bounds_roi, None, i64([8, 11])],
            roi_attrs | spatial_attrs | {"extrapolation_value": 9.0},
        ),
        ("scales", planar_image, [None, f32([1.25, 0.5])], LINEAR_ATTRS | {"axes": [3, 2]}),
        (
            "int32_sizes",
            planar_image,
            [None, None, i32([7, 11])],
            LINEAR_ATTRS | spatial_attrs | {policy_key: "stretch"},
        ),
        (
            "fit",
            float_image,
            [None, None, i64([11, 11])],
            LINEAR_ATTRS | spatial_attrs | {policy_key: "not_larger"},
        ),
        (
            "cover",
            packed_image,
            [None, None, i64([11, 11])],
            LINEAR_ATTRS | {"axes": [1, 2], policy_key: "not_smaller"},
        ),
    ]:
        # An empty input counts as omitted, which the reference does not support.
        node_params = [x if x is not None and x.size else None for x in params]
        (result,) = reference.evaluate_node(
            "Resize", [image.tensor.astype(F64), *node_params], attrs
        )
        name, expected = f"{label}_{format_label(attrs)}", convert_to(result, image.dtype)
        is_exact = "mode" not in attrs
        yield image.make_tensor_case(
            "Resize", name, expected, "ONNX Resize", params, attrs, is_exact=is_exact
        )


def generate_placeholder_cases():
    """Huawei's torchvision adapter sends dummy roi and scales with sizes, which take precedence."""
    image, size = Image("NCHW", U8), (7, 11)
    result = resize_with_opencv(image, size, cv2.INTER_LINEAR)
    params = [f32([1, 2]), f32([1, 2]), make_sizes(image, size)]
    yield image.make_case("Resize", "dummy_scales", result, "cv2.resize", params, LINEAR_ATTRS)


def generate_cases():
    yield from generate_opencv_cases()
    yield from generate_pillow_cases()
    yield from generate_sizes_cases()
    yield from generate_scale_and_roi_cases()
    yield from generate_placeholder_cases()
