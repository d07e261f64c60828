"""The graph engine's tensor ops: the three Concats, Shape and StridedSliceV2."""

import numpy as np

from .accuracy import make_case
from .images import F16, F32, I32, I64, U8, Image, i32, i64


def generate_concat_cases():
    def make_operands(order, dtype, key, values):
        return [Image(order, dtype, **{"size": (6, 10), key: value}).tensor for value in values]

    for label, layout, operands, axis in [
        ("channels_uint8", "NHWC", make_operands("NHWC", U8, "channels", (3, 1)), i32(-1)),
        ("rows_float32", "NCHW", make_operands("NCHW", F32, "size", ((6, 10), (1, 10))), i32(2)),
        (
            "columns_uint8",
            "NHWC",
            make_operands("HWC", U8, "size", ((6, 10), (6, 1), (6, 5))),
            i64(1),
        ),
        ("batch_float16", "NCHW", make_operands("NCHW", F16, "batch", (1, 2)), i64(-4)),
        ("sizes_int64", "ND", [i64([1, 3]), i64([]), i64([2**40, 224])], i32(0)),
    ]:
        expected, count_attrs = [np.concatenate(operands, int(axis))], {"N": len(operands)}
        for op, inputs, attrs, declared_layout in [
            ("Concat", [axis, *operands], count_attrs, "ND"),
            ("ConcatV2", [*operands, axis], count_attrs, layout),
            ("ConcatD", operands, {"concat_dim": int(axis), **count_attrs}, layout),
        ]:
            yield make_case(
                op,
                label,
                inputs,
                attrs,
                expected,
                "np.concatenate",
                layout=declared_layout,
                is_exact=True,
            )


def generate_shape_cases():
    for image, dtype in [
        (Image("NHWC", U8), None),
        (Image("NCHW", F32, (6, 10), channels=1, batch=2), I64),
        (Image("CHW", F16, (1, 1)), I32),
    ]:
        expected, attrs = np.array(image.tensor.shape, dtype or I32), {"dtype": dtype}
        label, attrs = (dtype.name, attrs) if dtype else ("default", {})
        yield image.make_tensor_case("Shape", label, expected, "NumPy", [], attrs, is_exact=True)
    for label, x in (("scalar", i64(7)), ("empty", np.zeros((2, 0), I64))):
        yield make_case("Shape", label, [x], {"dtype": I64}, [i64(x.shape)], "NumPy", is_exact=True)


def generate_strided_slice_cases():
    make_index, max_index = np.s_, np.iinfo(I64).max
    packed_image, planar_image = Image("NHWC", U8, batch=2), Image("NCHW", F32, (7, 11))
    float16_image, int64_image = (
        Image("HWC", F16, (7, 11)),
        Image("CHW", I64, (5, 5), has_nd_layout=True),
    )
    open_end_masks = {"begin_mask": 0b010, "end_mask": 0b101}
    begin_and_end_masks = {"begin_mask": 0b10, "end_mask": 0b10}
    mixed_masks = {"shrink_axis_mask": 0b0001, "ellipsis_mask": 0b0010, "new_axis_mask": 0b0100}
    # Each entry has begin, end, axes and strides, then the equivalent NumPy index.
    for label, image, bounds, attrs, index in [
        (
            "leading",
            packed_image,
            ([0, 2, 3], [1, 9, 14], None, None),
            {},
            make_index[:1, 2:9, 3:14],
        ),
        (
            "axes",
            planar_image,
            ([1, -6], [max_index, -1], [3, -2], None),
            {},
            make_index[:, :, -6:-1, 1:],
        ),
        ("strides", float16_image, ([1, 0], [7, 99], None, [2, 3]), {}, make_index[1::2, ::3]),
        (
            "backwards",
            packed_image,
            ([99, -2], [-99, 3], [3, 2], [-1, -2]),
            {},
            make_index[:, :, -2:3:-2, ::-1],
        ),
        ("empty", int64_image, ([3], [1], [1], [1]), {}, make_index[:, 3:1]),
        (
            "open_ends",
            float16_image,
            ([2, 5, 1], [3, 8, 0], None, [1, 1, 1]),
            open_end_masks,
            make_index[2:, :8, 1:],
        ),
        (
            "open_backwards",
            int64_image,
            ([0, 1], [2, 1], None, [1, -1]),
            begin_and_end_masks,
            make_index[:2, ::-1],
        ),
        (
            "ellipsis",
            planar_image,
            ([0, 2], [0, 9], None, [1, 1]),
            {"ellipsis_mask": 1},
            make_index[..., 2:9],
        ),
        (
            "new_axis",
            float16_image,
            ([0, 1], [0, 5], None, [1, 1]),
            {"new_axis_mask": 1},
            make_index[None, 1:5],
        ),
        (
            "shrink",
            packed_image,
            ([-1, 2], [0, 9], None, [1, 1]),
            {"shrink_axis_mask": 1},
            make_index[-1, 2:9],
        ),
        (
            "mixed",
            packed_image,
            ([1, 0, 0, 1], [2, 0, 0, 3], None, None),
            mixed_masks,
            make_index[1, ..., None, 1:3],
        ),
    ]:
        dtype = I32 if image.channels_last else I64
        params = [None if values is None else np.array(values, dtype) for values in bounds]
        expected = image.tensor[index]
        yield image.make_tensor_case(
            "StridedSliceV2", label, expected, "NumPy slice", params, attrs, is_exact=True
        )


def generate_cases():
    yield from generate_concat_cases()
    yield from generate_shape_cases()
    yield from generate_strided_slice_cases()
