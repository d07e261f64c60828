"""Resizes, warps and blurs, each as a single op, on every image format."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from cases import Case, Row, Size
from peers import cv2, make_fast_resize_call, resize_with_torch
from single_op import ImageFormat, make_op_case

INTERPOLATION_FLAGS = {
    "nearest": cv2.INTER_NEAREST,
    "bilinear": cv2.INTER_LINEAR,
    "cubic": cv2.INTER_CUBIC,
}
IMAGE_FORMATS = [
    ImageFormat(channels=channels, dtype=dtype, is_planar=is_planar)
    for dtype in ("uint8", "float32")
    for channels, is_planar in [(3, False), (3, True), (1, False), (4, False)]
]


def make_resize_case(mode: str, output_size: Size, image_format: ImageFormat) -> Case:
    case = make_op_case(image_format, "ResizeV2", output_size[::-1], interpolation=mode)
    interpolation_flag = INTERPOLATION_FLAGS[mode]
    peers = {
        "OpenCV": image_format.adapt_call(
            lambda x, out: cv2.resize(x, output_size, out, interpolation=interpolation_flag)
        )
    }
    # torch's cubic clamps between its passes, which gives a different result.
    if (
        mode == "bilinear"
        and image_format.dtype == "uint8"
        and image_format.channels > 1
        and not image_format.is_planar
    ):
        peers["torch"] = image_format.adapt_call(
            lambda x, _: resize_with_torch(x, output_size, mode, False)
        )
    if mode == "bilinear" and not image_format.is_planar:
        peers["fast_image_resize"] = make_fast_resize_call(output_size, mode, False)
    case.peers = peers
    # OpenCV computes the nearest pixel in floating point, and so resolves some ties differently.
    case.outlier_fraction = 0.02 if mode == "nearest" else 0
    tap_count = {"nearest": 1, "bilinear": 2, "cubic": 4}[mode]
    case.read_fraction = min(tap_count * output_size.height / image_format.size.height, 1)
    return case


def make_rotation_matrix(size: Size) -> Any:
    return cv2.getRotationMatrix2D(((size.width - 1) / 2, (size.height - 1) / 2), 15, 1)


def set_warp_peer(case: Case, image_format: ImageFormat, call: Any) -> Case:
    """OpenCV rounds positions to 1/32 pixel, which causes errors at sharp edges."""
    case.peers, case.tolerance, case.outlier_fraction = (
        {"OpenCV": image_format.adapt_call(call)},
        2 * image_format.quantization_step,
        0.001,
    )
    return case


def make_affine_case(image_format: ImageFormat) -> Case:
    matrix = make_rotation_matrix(image_format.size)
    case = make_op_case(image_format, "WarpAffineV2", matrix, image_format.size[::-1])
    return set_warp_peer(
        case, image_format, lambda x, out: cv2.warpAffine(x, matrix, image_format.size, out)
    )


def make_perspective_case(image_format: ImageFormat) -> Case:
    size, flags = image_format.size, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    matrix = np.vstack([make_rotation_matrix(size), [0.05 / size.width, 0.05 / size.height, 1]])
    case = make_op_case(
        image_format, "WarpPerspective", matrix, out_height=size.height, out_width=size.width
    )
    return set_warp_peer(
        case, image_format, lambda x, out: cv2.warpPerspective(x, matrix, size, out, flags)
    )


def make_blur_case(tap_count: int, image_format: ImageFormat) -> Case:
    size, sigma = [tap_count, tap_count], tap_count / 4
    case = make_op_case(
        image_format, "GaussianBlur", kernel_size=size, sigma=[sigma, sigma], padding_mode="reflect"
    )
    kernel = cv2.getGaussianKernel(tap_count, sigma, cv2.CV_32F)
    approximation_hint = {"hint": cv2.ALGO_HINT_APPROX}
    case.peers = {
        "OpenCV sepFilter2D": image_format.adapt_call(
            lambda x, out: cv2.sepFilter2D(x, -1, kernel, kernel, out)
        ),
        "OpenCV": image_format.adapt_call(lambda x, out: cv2.GaussianBlur(x, size, sigma, out)),
        "OpenCV, approximate": image_format.adapt_call(
            lambda x, out: cv2.GaussianBlur(x, size, sigma, out, **approximation_hint)
        ),
    }
    return case


def make_resize_row(mode: str, output_size: Size, image_format: ImageFormat) -> Row:
    target_ratio = 1 if mode == "nearest" else 2
    return Row(
        "filters",
        f"Resize {mode} {image_format} to {output_size}",
        target_ratio,
        partial(make_resize_case, mode, output_size, image_format),
    )


def make_blur_row(tap_count: int, image_format: ImageFormat) -> Row:
    return Row(
        "filters",
        f"Blur {tap_count}x{tap_count} {image_format}",
        2,
        partial(make_blur_case, tap_count, image_format),
    )


def make_warp_row(kind: str, image_format: ImageFormat) -> Row:
    make_case = {"affine": make_affine_case, "perspective": make_perspective_case}[kind]
    return Row("filters", f"Warp {kind} {image_format}", 2, partial(make_case, image_format))


def list_rows() -> Iterator[Row]:
    for mode, image_format in itertools.product(INTERPOLATION_FLAGS, IMAGE_FORMATS):
        yield make_resize_row(mode, Size(1024, 576), image_format)
        yield make_resize_row(mode, Size(1920, 1080), image_format._replace(size=Size(1013, 571)))
    yield from itertools.starmap(
        make_warp_row, itertools.product(["affine", "perspective"], IMAGE_FORMATS)
    )
    yield from (make_blur_row(5, image_format) for image_format in IMAGE_FORMATS)
    yield from (make_blur_row(tap_count, IMAGE_FORMATS[i]) for tap_count in (3, 13) for i in (0, 4))
