"""ResizeV2, the three TensorFlow resizes and CropAndResize."""

import cv2
import numpy as np

from . import reference
from .images import (
    F16,
    F32,
    F64,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    Image,
    f32,
    format_label,
    i32,
    make_white_image,
)

ALIGN_CORNERS_ATTRS = {"align_corners": True}
HALF_PIXEL_ATTRS = {"half_pixel_centers": True}
ASYMMETRIC_ATTRS = {"align_corners": False, "half_pixel_centers": False}


def get_coordinate_transform(attrs):
    if attrs.get("align_corners"):
        return "align_corners"
    return "half_pixel" if attrs.get("half_pixel_centers") else "asymmetric"


def resize_with_integer_indices(x, size, mapping):
    """Uses integers, because OpenCV and the ONNX reference break ties by rounding error."""
    for axis, output_length in enumerate(size, start=1):
        length, output_indices = x.shape[axis], np.arange(output_length)
        index = {
            "asymmetric": output_indices * length // output_length,
            "half_pixel": (2 * output_indices + 1) * length // (2 * output_length),
            "align_corners": (2 * output_indices * (length - 1) + output_length - 1)
            // max(2 * (output_length - 1), 1),
        }[mapping]
        x = x.take(index, axis)
    return x


def resize_with_opencv(image, size, interpolation_flag):
    # Resizes in float64, since OpenCV's 8-bit path has an error close to the tolerance of 1.
    return image.map_images(lambda x: cv2.resize(x, size[::-1], interpolation=interpolation_flag))


def generate_resize_v2_cases():
    interpolation_flags = {
        "nearest": cv2.INTER_NEAREST,
        "bilinear": cv2.INTER_LINEAR,
        "cubic": cv2.INTER_CUBIC,
        "area": cv2.INTER_AREA,
    }
    for image, size, mode in [
        (Image("HWC", U8), (7, 23), None),
        (Image("NHWC", U8, (6, 10)), (34, 15), "nearest"),  # OpenCV rounds a tie down here.
        (Image("NCHW", F32), (8, 11), "nearest"),
        (Image("CHW", I16, channels=1, has_nd_layout=True), (15, 10), "nearest"),
        (Image("NHWC", U8), (17, 23), "bilinear"),
        (Image("NCHW", U8, (20, 27)), (7, 10), "bilinear"),
        (Image("HWC", F32, channels=1), (9, 21), "bilinear"),
        (Image("NCHW", F16, batch=2), (6, 11), "bilinear"),
        (Image("HWC", U8, (1, 1)), (5, 5), "bilinear"),
        (Image("HWC", U8, content=make_white_image), (17, 11), "bilinear"),
        (Image("NHWC", U8), (17, 23), "cubic"),
        (Image("NCHW", F32), (7, 11), "cubic"),
        (Image("CHW", F64, (5, 5), channels=1), (8, 3), "cubic"),
        (Image("NHWC", U8, (18, 20)), (6, 10), "area"),
        (Image("NCHW", U8, (20, 27)), (7, 11), "area"),
        (Image("NHWC", F32, (20, 27), channels=1, batch=2), (13, 10), "area"),
        (Image("HWC", U8), (17, 23), "area"),
        (Image("CHW", F32, (12, 17), channels=1), (19, 11), "area"),
    ]:
        attrs = {"interpolation": mode} if mode else {}
        is_exact = mode in (None, "nearest")
        result, oracle = (
            resize_with_opencv(image, size, interpolation_flags[mode or "nearest"]),
            "cv2.resize",
        )
        label = format_label({**attrs, "to": size})
        params = [np.array([size], I32 if image.channels_last else I64)]
        yield image.make_case("ResizeV2", label, result, oracle, params, attrs, is_exact=is_exact)


def generate_resize_nearest_cases():
    for image, size, attrs in [
        (Image("NHWC", U8, (6, 10)), (34, 15), {}),
        (Image("NCHW", F32), (8, 11), ASYMMETRIC_ATTRS),
        (Image("NCHW", U8), (17, 23), HALF_PIXEL_ATTRS),
        (Image("NHWC", F16, channels=1, batch=2), (9, 12), HALF_PIXEL_ATTRS),
        (Image("NHWC", U8, (7, 11)), (13, 21), ALIGN_CORNERS_ATTRS),  # Every second pixel is a tie.
        (Image("NCHW", I32, channels=1, batch=2), (7, 10), ALIGN_CORNERS_ATTRS),
        (Image("NHWC", F64, (5, 5)), (1, 1), ALIGN_CORNERS_ATTRS),
        (Image("NHWC", I8, (1, 1)), (5, 5), {}),
    ]:
        result = resize_with_integer_indices(image.pixels, size, get_coordinate_transform(attrs))
        label = format_label({**attrs, "to": size})
        op, params = "ResizeNearestNeighborV2", [i32(size)]
        yield image.make_case(op, label, result, "integer formula", params, attrs, is_exact=True)


def generate_resize_bilinear_and_bicubic_cases():
    for image, size, attrs in [
        (Image("NHWC", U8), (7, 21), {}),
        (Image("NCHW", U8), (17, 23), {**ASYMMETRIC_ATTRS, "dtype": U8}),
        (Image("NHWC", U8), (17, 23), {**HALF_PIXEL_ATTRS, "dtype": U8}),
        (Image("NCHW", F32), (7, 11), {**HALF_PIXEL_ATTRS, "dtype": F32}),
        (Image("NHWC", F32, channels=1, batch=2), (15, 10), ALIGN_CORNERS_ATTRS),
        (
            Image("NCHW", F32, channels=1, has_byte_range=True),
            (9, 21),
            {**ALIGN_CORNERS_ATTRS, "dtype": U8},
        ),
        (Image("NCHW", F16, (7, 11), batch=2), (9, 10), {"dtype": F16}),
        (Image("NHWC", U16, channels=1), (7, 11), HALF_PIXEL_ATTRS),
        (Image("NHWC", F64, (5, 5)), (1, 1), ALIGN_CORNERS_ATTRS),
        (Image("NCHW", U8, (1, 1)), (5, 5), HALF_PIXEL_ATTRS),
    ]:
        is_half_pixel = get_coordinate_transform(attrs) == "half_pixel"
        linear_attrs = {
            "mode": "linear",
            "coordinate_transformation_mode": get_coordinate_transform(attrs),
        }
        cubic_attrs = {**linear_attrs, "mode": "cubic"}
        if is_half_pixel:
            cubic_attrs |= {"cubic_coeff_a": -0.5, "exclude_outside": 1}
        for op, onnx_attrs in (("ResizeBilinearV2", linear_attrs), ("ResizeBicubic", cubic_attrs)):
            if is_half_pixel and onnx_attrs is linear_attrs:
                result, oracle = resize_with_opencv(image, size, cv2.INTER_LINEAR), "cv2.resize"
            else:
                result, oracle = (
                    reference.resize_image(image.values, size, onnx_attrs),
                    "ONNX Resize",
                )
            label, dtype = format_label({**attrs, "to": size}), attrs.get("dtype", F32)
            yield image.make_case(op, label, result, oracle, [i32(size)], attrs, dtype=dtype)


def generate_crop_and_resize_cases():
    full_box, inner_box, flipped_box = [0, 0, 1, 1], [0.1, 0.23, 0.87, 0.92], [0.9, 0.81, 0.15, 0.1]
    out_of_bounds_box = [-0.2, 0.32, 0.71, 1.25]  # This box has no nearest-neighbor ties.
    unscaled_box = [1 / 8, 2 / 16, 7 / 8, 14 / 16]  # The box is 7x13 pixels of a 9x17 image.
    nearest_attrs, extrapolation_attrs = {"method": "nearest"}, {"extrapolation_value": 7.0}
    for label, image, boxes, indices, size, attrs, dtype in [
        ("unscaled", Image("NHWC", U8, (9, 17)), [unscaled_box], [0], (7, 13), {}, U8),
        ("unscaled", Image("NCHW", F32, (9, 17)), [unscaled_box], [0], (7, 13), {}, F32),
        (
            "unscaled",
            Image("NHWC", F32, (9, 17), 1),
            [unscaled_box],
            [0],
            (7, 13),
            nearest_attrs,
            None,
        ),
        ("whole", Image("NCHW", U8), [full_box], [0], (7, 11), {"method": "bilinear"}, U8),
        ("inner", Image("NHWC", U8), [inner_box], [0], (9, 12), nearest_attrs, U8),
        (
            "outside",
            Image("NHWC", U8),
            [out_of_bounds_box],
            [0],
            (8, 11),
            extrapolation_attrs,
            None,
        ),
        (
            "outside",
            Image("NCHW", I16, channels=1),
            [out_of_bounds_box],
            [0],
            (8, 11),
            nearest_attrs | extrapolation_attrs,
            None,
        ),
        (
            "several",
            Image("NCHW", F16, channels=1, batch=2),
            [inner_box, flipped_box, out_of_bounds_box],
            [1, 0, 1],
            (6, 10),
            {},
            F16,
        ),
        ("several", Image("NHWC", U8, batch=2), [flipped_box, inner_box], [1, 0], (6, 10), {}, U8),
        ("center", Image("NHWC", F32, (5, 5)), [inner_box], [0], (1, 1), {}, None),
    ]:
        is_exact = attrs.get("method") == "nearest"
        onnx_attrs = {
            "mode": "nearest" if is_exact else "linear",
            "nearest_mode": "round_prefer_ceil",
            "coordinate_transformation_mode": "tf_crop_and_resize",
            "extrapolation_value": attrs.get("extrapolation_value", 0.0),
        }
        crops = [
            reference.resize_image(image.values[[index]], size, onnx_attrs, box)
            for box, index in zip(f32(boxes), indices, strict=True)
        ]
        result, params = np.concatenate(crops), [f32(boxes), i32(indices), i32(size)]
        typed_attrs = {**attrs, "dtype": dtype} if dtype else attrs
        for op, node_params in (("CropAndResize", attrs), ("CropAndResizeV2", typed_attrs)):
            name, output_dtype = (
                f"{label}_{format_label(node_params)}",
                node_params.get("dtype", F32),
            )
            yield image.make_case(
                op,
                name,
                result,
                "ONNX Resize",
                params,
                node_params,
                dtype=output_dtype,
                is_exact=is_exact,
            )


def generate_cases():
    yield from generate_resize_v2_cases()
    yield from generate_resize_nearest_cases()
    yield from generate_resize_bilinear_and_bicubic_cases()
    yield from generate_crop_and_resize_cases()
