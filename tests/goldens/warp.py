"""Rotate, WarpAffineV2 and WarpPerspective.

OpenCV may round coordinates to 1/32 pixel, so noise is compared with the exact formula. OpenCV
is the oracle only where the image is smooth and no constant border makes an edge.
"""

import itertools
import math

import cv2
import numpy as np

from .accuracy import convert_to
from .images import F16, F32, F64, I32, I64, U8, Image, f32, format_label, make_smooth_image

CV_INTERPOLATION_FLAGS = {
    "nearest": cv2.INTER_NEAREST,
    "bilinear": cv2.INTER_LINEAR,
    "area": cv2.INTER_AREA,
    "cubic": cv2.INTER_CUBIC,
}
CV_BORDERS = {
    "constant": cv2.BORDER_CONSTANT,
    "edge": cv2.BORDER_REPLICATE,
    "reflect": cv2.BORDER_REFLECT_101,
    "symmetric": cv2.BORDER_REFLECT,
}


def compute_taps(s, interpolation):
    """Returns (index, weight) pairs for source coordinates `s`."""
    if interpolation == "nearest":
        tie_distance = np.abs(s % 1 - 0.5).min()
        assert tie_distance > 1e-3, f"a coordinate is {tie_distance} from a tie, expected over 1e-3"
        return [(np.floor(s + 0.5).astype(int), np.ones_like(s))]
    base_index = np.floor(s).astype(int)
    if interpolation != "cubic":
        return [(base_index, 1 - s % 1), (base_index + 1, s % 1)]

    def compute_cubic_weight(d, a=-0.75):
        inner_weight, outer_weight = (
            (a + 2) * d**3 - (a + 3) * d**2 + 1,
            a * (d**3 - 5 * d**2 + 8 * d - 4),
        )
        return np.where(d <= 1, inner_weight, outer_weight)

    return [
        (base_index + k, compute_cubic_weight(np.abs(base_index + k - s))) for k in range(-1, 3)
    ]


def warp_by_formula(x, inverse_matrix, size, interpolation, border, fill_value):
    rows, columns = np.indices(size)
    u, v, w = np.tensordot(inverse_matrix, [columns, rows, np.ones(size)], 1)
    margin = 3 + math.ceil(np.abs([u / w, v / w]).max())
    options = {"constant_values": fill_value} if border == "constant" else {}
    padded_image = np.pad(x, [(margin, margin), (margin, margin), (0, 0)], border, **options)
    tap_pairs = itertools.product(
        compute_taps(v / w, interpolation), compute_taps(u / w, interpolation)
    )
    return sum(
        (a * b)[..., None] * padded_image[i + margin, j + margin] for (i, a), (j, b) in tap_pairs
    )


def warp_with_opencv(x, inverse_matrix, size, interpolation, border, fill_value):
    is_affine = np.array_equal(inverse_matrix[2], [0, 0, 1])
    function, matrix = (
        (cv2.warpAffine, inverse_matrix[:2]) if is_affine else (cv2.warpPerspective, inverse_matrix)
    )
    y = function(
        x.astype(F32),
        matrix,
        size[::-1],
        flags=CV_INTERPOLATION_FLAGS[interpolation] | cv2.WARP_INVERSE_MAP,
        borderMode=CV_BORDERS[border],
        borderValue=(fill_value,) * 4,
    )
    y = np.atleast_3d(y)
    max_difference = np.abs(
        y - warp_by_formula(x, inverse_matrix, size, interpolation, border, fill_value)
    ).max()
    assert max_difference < 0.5, (
        f"max_difference is {max_difference}, expected less than 0.5: "
        "the image is not smooth enough for OpenCV to be an oracle"
    )
    return y


def make_warp_case(
    op, label, image, params, attrs, inverse_matrices, size, interpolation, border, fill_value
):
    """`inverses` are destination-to-source 3x3 matrices: one, or one for each image."""
    warp, oracle = (
        (warp_with_opencv, "cv2 warp")
        if image.content is make_smooth_image
        else (warp_by_formula, "formula")
    )
    result = np.stack(
        [
            warp(x, inverse_matrix, size, interpolation, border, fill_value)
            for x, inverse_matrix in zip(image.values, itertools.cycle(inverse_matrices))
        ]
    )
    return image.make_case(
        op, label, result, oracle, params, attrs, is_exact=interpolation == "nearest"
    )


def invert_affine(is_affine):
    return np.vstack([cv2.invertAffineTransform(is_affine.astype(F64)), [0, 0, 1]])


def compute_rotation(size, angle, center, expand):
    """Returns the source-to-destination matrix and the output size."""
    height, width = size
    image_center = ((width - 1) / 2, (height - 1) / 2)
    matrix = cv2.getRotationMatrix2D(center if center and not expand else image_center, angle, 1)
    if not expand:
        return matrix, size
    lengths = np.array([width, height])
    half_extent = np.abs(matrix[:, :2].round(15)) @ lengths / 2
    expanded_lengths = (
        np.ceil(lengths / 2 + half_extent) - np.floor(lengths / 2 - half_extent)
    ).astype(int)
    matrix[:, 2] += (expanded_lengths - lengths) / 2
    return matrix, (int(expanded_lengths[1]), int(expanded_lengths[0]))


def generate_rotate_cases():
    linear_attrs, expand_attrs = {"interpolation": "bilinear"}, {"expand": True}
    edge_attrs, reflect_attrs, symmetric_attrs = (
        {"padding_mode": m} for m in ("edge", "reflect", "symmetric")
    )
    for image, angle, attrs in [
        (Image("HWC", U8), 25, {}),
        (Image("NCHW", U8, (13, 19)), -37, {"interpolation": "nearest", **edge_attrs}),
        (Image("NHWC", U8), 90, expand_attrs),
        (Image("CHW", F32, channels=1), 180, {"expand": False}),
        (Image("NHWC", F16, channels=1, batch=2), 199, {"center": [4, 7], **symmetric_attrs}),
        (Image("NHWC", U8), 30, linear_attrs),
        (
            Image("NCHW", U8),
            30,
            linear_attrs | expand_attrs | {"center": [2, 3], "padding_value": 114.0},
        ),
        (Image("NCHW", F32), -17.5, linear_attrs | {"center": [5, 3], **edge_attrs}),
        (
            Image("HWC", U8, (12, 17), has_nd_layout=True),
            90,
            linear_attrs | expand_attrs,
        ),  # The output gains a pixel.
        (Image("NCHW", U8, (7, 11), batch=2), 130, linear_attrs | reflect_attrs),
        (Image("HWC", F32, channels=1), 400, linear_attrs | expand_attrs | symmetric_attrs),
        (Image("CHW", F16), 65, linear_attrs | {"padding_mode": "constant", "padding_value": 0.25}),
        (Image("HWC", U8, (1, 1)), 45, linear_attrs | expand_attrs | reflect_attrs),
        (Image("HWC", F32, (5, 5)), 0, linear_attrs),
        (Image("NHWC", U8, (20, 27), content=make_smooth_image), 30, linear_attrs | edge_attrs),
        (
            Image("NCHW", U8, (20, 27), content=make_smooth_image),
            -70,
            linear_attrs | reflect_attrs | {"center": [9, 12]},
        ),
    ]:
        attrs = {"angle": float(angle), **attrs}
        matrix, size = compute_rotation(image.size, angle, attrs.get("center"), attrs.get("expand"))
        sampling_options = (
            attrs.get("interpolation", "nearest"),
            attrs.get("padding_mode", "constant"),
            attrs.get("padding_value", 0.0),
        )
        label = format_label(attrs)
        yield make_warp_case(
            "Rotate", label, image, [], attrs, [invert_affine(matrix)], size, *sampling_options
        )


def generate_warp_affine_cases():
    matrices = {
        "shear": f32([[0.9, 0.25, -1.3], [-0.2, 1.1, 1.7]]),
        "mirror": f32([[-1.3, 0.1, 17.2], [0.15, 0.7, 0.4]]),
        "shift": f32([[1, 0, 3], [0, 1, -2]]),
    }
    nearest_attrs, linear_attrs, cubic_attrs, area_attrs = (
        {"interpolation": mode} for mode in ("nearest", "bilinear", "cubic", "area")
    )
    replicate_attrs = {"border_type": "replicate"}
    for image, name, size, attrs in [
        (Image("NHWC", U8), "shear", (12, 16), {}),
        (Image("NCHW", F32), "mirror", (12, 16), linear_attrs | {"border_value": 0.5}),
        (Image("NCHW", U8), "shear", (12, 16), nearest_attrs | {"border_value": 114.0}),
        (Image("HWC", F32, channels=1), "shift", (9, 21), nearest_attrs | replicate_attrs),
        (
            Image("CHW", U8, has_nd_layout=True),
            "shear",
            (15, 19),
            cubic_attrs | {"border_value": 50.0},
        ),
        (Image("NHWC", F32, channels=1, batch=2), "mirror", (7, 11), cubic_attrs | replicate_attrs),
        (Image("NCHW", F16, batch=2), "shear", (7, 11), linear_attrs | replicate_attrs),
        (Image("HWC", U8), "mirror", (9, 13), area_attrs | {"border_type": "constant"}),
        (Image("HWC", U8, (1, 1)), "shear", (5, 5), replicate_attrs),
        (
            Image("NHWC", U8, (20, 27), content=make_smooth_image),
            "shear",
            (20, 27),
            replicate_attrs,
        ),
        (
            Image("NCHW", U8, content=make_smooth_image),
            "mirror",
            (13, 19),
            cubic_attrs | replicate_attrs,
        ),
        (
            Image("HWC", U8, content=make_smooth_image),
            "mirror",
            (13, 19),
            area_attrs | replicate_attrs,
        ),
    ]:
        sampling_options = (
            attrs.get("interpolation", "bilinear"),
            "edge" if attrs.get("border_type") == "replicate" else "constant",
            attrs.get("border_value", 0.0),
        )
        params = [matrices[name], np.array([size], I32 if image.channels_last else I64)]
        label, inverse_matrices = f"{name}_{format_label(attrs)}", [invert_affine(matrices[name])]
        yield make_warp_case(
            "WarpAffineV2", label, image, params, attrs, inverse_matrices, size, *sampling_options
        )


def generate_warp_perspective_cases():
    homography = [1.05, 0.21, -1.36, -0.12, 0.93, 0.81, 0.011, -0.007, 1.0]
    # The last entry is not 1.
    scaled_homography = [
        1.7,
        -0.4,
        3.1,
        0.3,
        2.3,
        -2.9,
        -0.013,
        0.023,
        2.0,
    ]
    nearest_attrs, replicate_attrs = (
        {"interpolation_mode": "nearest"},
        {"border_type": "BORDER_REPLICATE"},
    )
    explicit_defaults = {
        "interpolation_mode": "bilinear",
        "border_type": "BORDER_CONSTANT",
        "constant": 0.5,
    }
    for image, rows, dtype, size, attrs in [
        (Image("NHWC", U8), [homography], F64, (12, 16), {}),
        (Image("NCHW", F32), [scaled_homography], F64, (12, 16), explicit_defaults),
        (Image("NCHW", U8), [homography], F64, (12, 16), nearest_attrs | {"constant": 114.0}),
        (
            Image("NHWC", F32, channels=1),
            [homography],
            F32,
            (7, 11),
            nearest_attrs | replicate_attrs,
        ),
        (
            Image("NHWC", U8, batch=2),
            [homography, scaled_homography],
            F32,
            (9, 13),
            replicate_attrs,
        ),
        (
            Image("NCHW", F16, channels=1, batch=2, has_nd_layout=True),
            [scaled_homography],
            F64,
            (15, 19),
            {},
        ),
        (Image("CHW", U8), [scaled_homography], F64, (9, 13), {}),
        (Image("HWC", F32, (5, 5)), [scaled_homography], F32, (1, 1), replicate_attrs),
        (
            Image("NCHW", U8, (20, 27), content=make_smooth_image),
            [homography],
            F64,
            (20, 27),
            replicate_attrs,
        ),
    ]:
        sampling_options = (
            attrs.get("interpolation_mode", "bilinear"),
            "edge" if attrs.get("border_type") == "BORDER_REPLICATE" else "constant",
            attrs.get("constant", 0.0),
        )
        matrix, label = convert_to(rows, dtype), format_label(attrs).lower()
        attrs = {"out_height": size[0], "out_width": size[1], **attrs}
        inverse_matrices = matrix.astype(F64).reshape(-1, 3, 3)
        yield make_warp_case(
            "WarpPerspective",
            label,
            image,
            [matrix],
            attrs,
            inverse_matrices,
            size,
            *sampling_options,
        )


def generate_cases():
    yield from generate_rotate_cases()
    yield from generate_warp_affine_cases()
    yield from generate_warp_perspective_cases()
