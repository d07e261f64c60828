"""Ops that only move pixels: Crop, ImgCrop, PadV3D, ReverseV2 and Erase."""

import numpy as np

from .images import F16, F32, F64, I8, I16, I32, I64, U8, U32, Image, f32, format_label, i32, i64


def generate_crop_cases():
    for image, shape, attrs in [
        (Image("NHWC", U8), (1, 7, 11, 3), {"axis": 1, "offsets": [2, 3, 0]}),
        (Image("NCHW", U8), (1, 3, 7, 11), {"offsets": [5, 1]}),
        (Image("NCHW", F32), (1, 3, 6, 10), {"axis": 2, "offsets": [0, 6]}),
        (Image("NHWC", F16, channels=1, batch=2), (2, 6, 10, 1), {"axis": 1, "offsets": [1, 4, 0]}),
        # A single offset applies to every axis. Crop ignores `size` dimensions before `axis`.
        (Image("NCHW", I16, (9, 13), batch=2), (1, 1, 6, 10), {"offsets": [2]}),
        (Image("NCHW", U8), (1, 2, 7, 11), {"axis": 1, "offsets": [1, 2, 3]}),
        (Image("CHW", U8), (3, 7, 11), {"axis": 1, "offsets": [4, 2]}),
        (Image("HWC", F64, (5, 5)), (1, 1, 3), {"axis": 0, "offsets": [4, 2, 0]}),
    ]:
        axis = attrs.get("axis", 2)
        offsets = np.broadcast_to(attrs["offsets"], len(shape) - axis)
        slices = [slice(start, start + n) for start, n in zip(offsets, shape[axis:], strict=True)]
        expected, params = image.tensor[(..., *slices)], [np.zeros(shape, image.dtype)]
        label = format_label(attrs)
        yield image.make_tensor_case(
            "Crop", label, expected, "NumPy slice", params, attrs, is_exact=True
        )


def generate_img_crop_cases():
    for image, boxes, indices, dtype in [
        (Image("NHWC", U8), [[3, 2, 14, 9]], [0], U32),
        (Image("NCHW", F32), [[6, 5, 16, 12]], [0], I32),
        (Image("CHW", U8), [[0, 1, 11, 8]], [0], I32),
        (Image("HWC", F32, channels=1, has_nd_layout=True), [[0, 0, 16, 12]], [0], U32),
        (Image("NHWC", F16, batch=2), [[1, 2, 11, 8], [5, 0, 15, 6]], [1, 0], I32),
        (
            Image("NCHW", U8, batch=2),
            [[0, 0, 10, 6], [6, 6, 16, 12], [2, 3, 12, 9]],
            [1, 1, 0],
            U32,
        ),
        (Image("NCHW", I32, (5, 5), channels=1), [[4, 2, 5, 3]], [0], I32),
    ]:
        crops = [
            image.pixels[index, top:bottom, left:right]
            for (left, top, right, bottom), index in zip(boxes, indices, strict=True)
        ]
        params = [np.array(boxes, dtype), np.array(indices, dtype)]
        label = f"boxes{len(boxes)}"
        yield image.make_case(
            "ImgCrop", label, np.stack(crops), "NumPy slice", params, is_exact=True
        )


def generate_pad_cases():
    no_padding, non_contiguous_attrs = [0, 0], {"paddings_contiguous": False}
    packed_pads, planar_pads = (
        [no_padding, [1, 2], [3, 4], no_padding],
        [no_padding, no_padding, [2, 0], [1, 3]],
    )
    for image, pads, attrs in [
        (Image("NHWC", U8), packed_pads, {}),
        (Image("NCHW", U8), planar_pads, {"mode": "constant", "constant_values": 114}),
        (Image("NHWC", U8), packed_pads, {"mode": "reflect", "paddings_contiguous": True}),
        (Image("NCHW", F32, (7, 11)), planar_pads, {"mode": "edge"}),
        (Image("NHWC", F32, channels=1), packed_pads, {"mode": "symmetric"}),
        (Image("NCHW", F16, channels=1, batch=2), planar_pads, {"mode": "reflect"}),
        (
            Image("NHWC", U8, (7, 11), batch=2),
            packed_pads,
            {"mode": "edge", **non_contiguous_attrs},
        ),
        (
            Image("CHW", F32, (7, 11)),
            planar_pads[1:],
            {"constant_values": 3, **non_contiguous_attrs},
        ),
        (Image("HWC", I8, (5, 5)), [[5, 5], [0, 5], no_padding], {"mode": "symmetric"}),
        (Image("NHWC", I32, (5, 5)), [[1, 0], no_padding, [1, 1], [0, 1]], {"constant_values": -7}),
        (Image("HWC", U8, (1, 1)), [[2, 2], [2, 2], no_padding], {"mode": "edge"}),
    ]:
        options = {key: attrs[key] for key in ("mode", "constant_values") if key in attrs}
        expected, label = np.pad(image.tensor, pads, **options), format_label(attrs)
        if not attrs.get("paddings_contiguous", True):
            pads = np.transpose(pads).reshape(-1, 2).tolist()
        attrs = {"paddings": pads, **attrs}
        yield image.make_tensor_case("PadV3D", label, expected, "np.pad", [], attrs, is_exact=True)


def generate_reverse_cases():
    for image, axes in [
        (Image("NHWC", U8), i32([2])),
        (Image("NHWC", F32, channels=1), i32([1])),
        (Image("NHWC", U8, (13, 19)), i32([-1])),
        (Image("NCHW", U8, (13, 19)), i32([3])),
        (Image("NCHW", F32, (7, 11)), i32([2, 3])),
        (Image("NCHW", F16, (7, 11), batch=2), i64([1, 0])),
        (Image("HWC", U8, has_nd_layout=True), i32([-2, 0, 2])),
        (Image("CHW", I64, (5, 5)), i64([1])),
        (Image("HWC", F64, (1, 1)), i32([0, 2])),
    ]:
        expected, label = np.flip(image.tensor, axes.tolist()), format_label({"axes": axes})
        yield image.make_tensor_case("ReverseV2", label, expected, "np.flip", [axes], is_exact=True)


def generate_erase_cases():
    for image, box, value in [
        (Image("NHWC", U8), [2, 3, 6, 10], [10, 128, 255]),
        (Image("NCHW", U8), [6, 6, 6, 10], None),
        (Image("NCHW", F32, (7, 11)), [1, 0, 4, 7], [0.1, 0.5, 0.9]),
        (Image("HWC", F32, channels=1), [0, 0, 12, 16], [0.3]),
        (Image("CHW", U8, has_nd_layout=True), [11, 2, 1, 5], [77]),
        (Image("NHWC", F16, (7, 11), batch=2), [3, 4, 2, 6], [0.25]),
        (Image("HWC", U8, (1, 1)), [0, 0, 1, 1], [1, 2, 3]),
    ]:
        top, left, height, width = box
        params = [i32(box), None if value is None else f32(value)]
        result = image.pixels
        result[:, top : top + height, left : left + width] = 0 if value is None else f32(value)
        label = f"values{len(value or [])}"
        yield image.make_case("Erase", label, result, "NumPy assignment", params, is_exact=True)


def generate_cases():
    yield from generate_crop_cases()
    yield from generate_img_crop_cases()
    yield from generate_pad_cases()
    yield from generate_reverse_cases()
    yield from generate_erase_cases()
