"""The plain ONNX ops that surround image nodes, as opset 20 defines them."""

import numpy as np

from . import reference
from .accuracy import make_case
from .images import F16, F32, I32, I64, U8, Image, f32, i32, i64

UINT8_TENSOR = Image("NHWC", U8, (7, 11)).tensor
FLOAT32_TENSOR = Image("NCHW", F32, (6, 10), has_byte_range=True).tensor
FLOAT16_TENSOR = Image("CHW", F16, (6, 10)).tensor
SHAPE_VALUES = i64([1, 3, 427, 640])
# One value is inexact in float32 and overflows int32.
SIGNED_VALUES = i64([7, -7, 2**40 + 1, -9, 0])
DIVISORS = i64([2, 2, -3, -4, 5])
FRACTIONS = f32([-2.5, -1.5, -0.4, 0.5, 1.5, 2.5, 2.6, 341.0])
PER_CHANNEL_VALUES = f32([123.675, 116.28, 58.395]).reshape(3, 1, 1)
INT64_MIN, INT64_MAX = np.iinfo(I64).min, np.iinfo(I64).max


def u8(values):
    return np.array(values, U8)


def make_node_case(op, label, *inputs, outputs=1, is_exact=True, **attrs):
    expected = reference.evaluate_node(op, inputs, attrs, outputs)
    return make_case(op, label, inputs, attrs, expected, "ONNX reference", is_exact=is_exact)


def generate_selection_cases():
    yield make_node_case(
        "Slice", "crop_uint8", UINT8_TENSOR, i64([1, 2]), i64([6, -1]), i64([1, 2])
    )
    yield make_node_case(
        "Slice", "swap_uint8", UINT8_TENSOR, i64([-1]), i64([INT64_MIN]), i64([-1]), i64([-1])
    )
    yield make_node_case(
        "Slice",
        "steps_float32",
        FLOAT32_TENSOR,
        i32([1, 8]),
        i32([99, 0]),
        i32([2, 3]),
        i32([2, -3]),
    )
    yield make_node_case(
        "Slice", "no_axes_float16", FLOAT16_TENSOR, i64([0, 1]), i64([3, 6]), None, i64([2, 1])
    )
    yield make_node_case("Slice", "tail_int64", SHAPE_VALUES, i64([2]), i64([INT64_MAX]))
    yield make_node_case("Slice", "empty_int64", SHAPE_VALUES, i64([3]), i64([1]))

    packed_pads, planar_pads = i64([0, 1, 2, 0, 0, 3, 4, 0]), i64([0, 0, 2, 1, 0, 0, 0, 3])
    yield make_node_case("Pad", "constant_uint8", UINT8_TENSOR, packed_pads, u8(114))
    yield make_node_case("Pad", "zeros_float32", FLOAT32_TENSOR, planar_pads, mode="constant")
    yield make_node_case("Pad", "reflect_float32", FLOAT32_TENSOR, planar_pads, mode="reflect")
    yield make_node_case(
        "Pad", "edge_axes_uint8", UINT8_TENSOR, i64([1, 2, 3, 0]), None, i64([-2, 1]), mode="edge"
    )
    yield make_node_case("Pad", "wrap_uint8", UINT8_TENSOR, packed_pads, mode="wrap")
    yield make_node_case("Pad", "constant_int64", SHAPE_VALUES, i64([1, 2]), i64(-1))

    yield make_node_case("CenterCropPad", "crop_uint8", UINT8_TENSOR, i64([4, 6]), axes=[1, 2])
    yield make_node_case("CenterCropPad", "pad_float32", FLOAT32_TENSOR, i32([1, 3, 9, 14]))
    yield make_node_case(
        "CenterCropPad", "both_float16", FLOAT16_TENSOR, i64([13, 3]), axes=[-1, -2]
    )

    yield make_node_case("Gather", "swap_uint8", UINT8_TENSOR, i64([2, 1, 0]), axis=3)
    yield make_node_case("Gather", "plane_float32", FLOAT32_TENSOR, i64(1), axis=1)
    yield make_node_case(
        "Gather", "matrix_float16", FLOAT16_TENSOR, i32([[0, -1], [4, 4]]), axis=-2
    )
    yield make_node_case("Gather", "scalar_int64", SHAPE_VALUES, i64(-2))

    yield make_node_case("GatherND", "swap_uint8", UINT8_TENSOR[0].T, i64([[2], [1], [0]]))

    yield make_node_case("Split", "channels_uint8", UINT8_TENSOR, outputs=3, axis=-1, num_outputs=3)
    yield make_node_case("Split", "columns_float32", FLOAT32_TENSOR, i64([3, 7]), outputs=2, axis=3)
    yield make_node_case("Split", "uneven_uint8", UINT8_TENSOR, outputs=3, axis=1, num_outputs=3)
    yield make_node_case("Split", "sizes_int64", SHAPE_VALUES, i64([2, 1, 1]), outputs=3)


def generate_shape_cases():
    yield make_node_case("Transpose", "to_planar_uint8", UINT8_TENSOR, perm=[0, 3, 1, 2])
    yield make_node_case("Transpose", "to_packed_float32", FLOAT32_TENSOR, perm=[0, 2, 3, 1])
    yield make_node_case("Transpose", "rows_for_columns_float16", FLOAT16_TENSOR, perm=[0, 2, 1])
    yield make_node_case(
        "Transpose",
        "patches_uint8",
        UINT8_TENSOR[:, :6, :10].reshape(2, 3, 2, 5, 3),
        perm=[0, 2, 4, 1, 3],
    )
    yield make_node_case("Transpose", "default_int64", SHAPE_VALUES.reshape(2, 2))

    yield make_node_case("Reshape", "drop_batch_uint8", UINT8_TENSOR, i64([7, 11, 3]))
    yield make_node_case("Reshape", "copy_and_infer_float32", FLOAT32_TENSOR, i64([0, 0, -1]))
    yield make_node_case("Reshape", "scalar_int64", i64([5]), i64([]))
    yield make_node_case(
        "Reshape", "allowzero_int64", np.zeros((2, 0), I64), i64([0, 3]), allowzero=1
    )

    yield make_node_case("Squeeze", "batch_uint8", UINT8_TENSOR, i64([0]))
    yield make_node_case("Squeeze", "all_float32", FLOAT32_TENSOR[:, :1])
    yield make_node_case("Squeeze", "scalar_int64", i64([5]), i64([-1]))

    yield make_node_case("Unsqueeze", "batch_uint8", UINT8_TENSOR[0], i64([0]))
    yield make_node_case("Unsqueeze", "two_float32", FLOAT32_TENSOR[0, 0], i64([0, -1]))
    yield make_node_case("Unsqueeze", "scalar_int64", i64(5), i64([0]))

    yield make_node_case("Flatten", "planes_float32", FLOAT32_TENSOR, axis=2)
    yield make_node_case("Size", "uint8", UINT8_TENSOR)

    yield make_node_case("Identity", "uint8", UINT8_TENSOR)
    yield make_node_case("Identity", "float32", FLOAT32_TENSOR)
    yield make_node_case("Identity", "int64", SIGNED_VALUES)

    yield make_node_case("Expand", "gray_uint8", UINT8_TENSOR[..., :1], i64([1, 1, 1, 3]))
    yield make_node_case("Expand", "planes_float32", PER_CHANNEL_VALUES, i64([2, 1, 6, 10]))
    yield make_node_case("Expand", "scalar_int64", i64(5), i64([3]))

    yield make_node_case("ConstantOfShape", "default", i64([1, 3, 6, 10]))
    yield make_node_case("ConstantOfShape", "uint8", i64([7, 11, 3]), value=u8([114]))
    yield make_node_case("ConstantOfShape", "int64", i64([4]), value=i64([-1]))
    yield make_node_case("ConstantOfShape", "scalar_float32", i64([]), value=f32([0.5]))


def generate_cast_cases():
    for x, to in [
        (UINT8_TENSOR, F32),
        (FLOAT32_TENSOR, U8),
        (FLOAT32_TENSOR, F16),
        (FLOAT16_TENSOR, F32),
        (SHAPE_VALUES, F32),
        (FRACTIONS, I64),
        (SHAPE_VALUES, I32),
    ]:
        yield make_node_case("Cast", f"{x.dtype}_to_{to}", x, to=to)


def generate_arithmetic_cases():
    # Arithmetic on sizes is exact; on float pixels it has the float tolerance.
    for op, byte_operands in [
        ("Add", (UINT8_TENSOR // 2, u8([1, 50, 127]))),
        ("Sub", (u8(255), UINT8_TENSOR)),
        ("Mul", (UINT8_TENSOR // 4, u8([1, 2, 4]))),
        ("Div", (UINT8_TENSOR, u8([1, 2, 7]))),
        ("Min", (UINT8_TENSOR, u8([50, 128, 200]))),
        ("Max", (UINT8_TENSOR, u8([50, 128, 200]))),
    ]:
        is_selection = op in ("Min", "Max")
        yield make_node_case(
            op, "channels_float32", FLOAT32_TENSOR, PER_CHANNEL_VALUES, is_exact=is_selection
        )
        yield make_node_case(
            op, "scalar_float16", FLOAT16_TENSOR, np.array(0.3, F16), is_exact=is_selection
        )
        yield make_node_case(op, "uint8", *byte_operands)
        yield make_node_case(op, "sizes_float32", f32(256), f32([427, 640, 3]))
        yield make_node_case(op, "int64", SIGNED_VALUES, DIVISORS)
    yield make_node_case(
        "Add", "images_float32", FLOAT32_TENSOR, FLOAT32_TENSOR[..., ::-1], is_exact=False
    )
    yield make_node_case("Mul", "outer_int64", SHAPE_VALUES.reshape(4, 1), DIVISORS)
    yield make_node_case("Min", "three_int64", SIGNED_VALUES, DIVISORS, i64(1))
    yield make_node_case("Max", "three_int64", SIGNED_VALUES, DIVISORS, i64(1))

    for op in ("Neg", "Floor", "Ceil", "Round"):
        yield make_node_case(op, "image_float32", FLOAT32_TENSOR - 100)
        yield make_node_case(op, "halves_float32", FRACTIONS)
    yield make_node_case("Neg", "int64", SIGNED_VALUES)
    yield make_node_case("Sqrt", "image_float32", FLOAT32_TENSOR)
    yield make_node_case("Reciprocal", "image_float32", FLOAT32_TENSOR + 20, is_exact=False)
    yield make_node_case("Reciprocal", "sizes_float32", f32([427, 640, -3]))

    yield make_node_case("Clip", "both_float32", FLOAT32_TENSOR, f32(16.5), f32(235))
    yield make_node_case("Clip", "both_uint8", UINT8_TENSOR, u8(16), u8(235))
    yield make_node_case("Clip", "lower_int64", SIGNED_VALUES, i64(-8))
    yield make_node_case("Clip", "upper_float16", FLOAT16_TENSOR, None, np.array(0.5, F16))
    yield make_node_case("Clip", "crossed_float32", FRACTIONS, f32(2), f32(1))


def generate_reduction_cases():
    yield make_node_case("ReduceSum", "planes_float32", FLOAT32_TENSOR, i64([2, 3]), is_exact=False)
    yield make_node_case("ReduceSum", "all_int64", SIGNED_VALUES, keepdims=0)
    for op in ("ArgMax", "ArgMin"):
        yield make_node_case(op, "planes_float32", FLOAT32_TENSOR, axis=1, keepdims=0)
        yield make_node_case(op, "first_uint8", UINT8_TENSOR // 128, axis=-1)
        yield make_node_case(op, "last_uint8", UINT8_TENSOR // 128, axis=2, select_last_index=1)
    for op in ("ReduceMin", "ReduceMax"):
        yield make_node_case(op, "planes_float32", FLOAT32_TENSOR, i64([2, 3]))
        yield make_node_case(op, "channels_uint8", UINT8_TENSOR, i64([-1]), keepdims=0)
        yield make_node_case(op, "all_int64", SIGNED_VALUES, keepdims=0)
        yield make_node_case(op, "all_float32", FRACTIONS, keepdims=1)
        yield make_node_case(op, "noop_int64", SIGNED_VALUES, i64([]), noop_with_empty_axes=1)


def generate_comparison_cases():
    for op in ("Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"):
        yield make_node_case(op, "sizes_int64", SHAPE_VALUES, i64(427))
        yield make_node_case(op, "halves_float32", FRACTIONS, f32([[0.5], [np.nan]]))
    yield make_node_case("Where", "sizes_int64", SHAPE_VALUES > 3, i64(-1), SHAPE_VALUES)
    yield make_node_case(
        "Where", "mask_uint8", UINT8_TENSOR[..., :1] > 100, UINT8_TENSOR, u8([1, 2, 3])
    )


def generate_sampling_cases():
    random = np.random.default_rng(0)
    grid = random.uniform(-1.6, 1.6, (1, 5, 19, 2)).astype(F32)
    theta = f32([[[0.8, 0.2, 0.1], [-0.3, 1.1, 0]], [[1, 0, 0], [0, -1, 0.5]]])
    for align_corners in (0, 1):
        label = f"corners{align_corners}"
        yield make_node_case(
            "AffineGrid",
            label,
            theta,
            i64([2, 3, 4, 7]),
            is_exact=False,
            align_corners=align_corners,
        )
        for mode in ("linear", "nearest", "cubic"):
            for padding in ("zeros", "border", "reflection"):
                # The reference clamps the position, where PyTorch and ONNX Runtime clamp each tap.
                if (mode, padding) == ("cubic", "border"):
                    continue
                attrs = {"mode": mode, "padding_mode": padding, "align_corners": align_corners}
                yield make_node_case(
                    "GridSample",
                    f"{mode}_{padding}_{label}",
                    FLOAT32_TENSOR,
                    grid,
                    is_exact=False,
                    **attrs,
                )
    planes = random.random((2, 5, 4, 6), F32)
    yield make_node_case(
        "GridSample", "five_channels", planes, np.vstack([grid, -grid]), is_exact=False
    )

    boxes = f32([[1, 0.5, 8.5, 5], [-4, 2, 12.25, 9], [3, 3, 3.5, 3.25], [20, 20, 30, 30]])
    for mapping in ("half_pixel", "output_half_pixel"):
        for sampling_ratio in (0, 2):
            attrs = {
                "output_height": 3,
                "output_width": 4,
                "sampling_ratio": sampling_ratio,
                "coordinate_transformation_mode": mapping,
            }
            yield make_node_case(
                "RoiAlign",
                f"{mapping}_{sampling_ratio}",
                FLOAT32_TENSOR,
                boxes,
                i64([0] * 4),
                is_exact=False,
                **attrs,
            )
    attrs = {"output_height": 2, "output_width": 2, "spatial_scale": 0.5}
    yield make_node_case(
        "RoiAlign", "batch", planes, boxes[:2], i64([1, 0]), is_exact=False, **attrs
    )


def generate_filter_cases():
    random = np.random.default_rng(0)
    weights, matrix = random.random((3, 1, 3, 5), F32), random.random((3, 4), F32)
    batch = np.vstack([FLOAT32_TENSOR, FLOAT32_TENSOR[:, ::-1]])
    yield make_node_case("Conv", "depthwise", batch, weights, is_exact=False, group=3)
    yield make_node_case(
        "Conv",
        "padded",
        FLOAT32_TENSOR,
        weights,
        f32([1, 2, 3]),
        is_exact=False,
        group=3,
        pads=[1, 2, 0, 3],
    )
    yield make_node_case(
        "Conv", "colors", batch, matrix.reshape(4, 3, 1, 1), f32([1, 2, 3, 4]), is_exact=False
    )
    pixels = UINT8_TENSOR.astype(F32)
    yield make_node_case("MatMul", "colors_float32", pixels, matrix, is_exact=False)
    yield make_node_case("MatMul", "gray_float32", pixels, matrix[:, 0], is_exact=False)
    yield make_node_case(
        "MatMul", "left_float32", matrix.T, FLOAT32_TENSOR.reshape(1, 3, -1), is_exact=False
    )
    yield make_node_case("MatMul", "int64", SHAPE_VALUES.reshape(2, 2), DIVISORS[:2])


def generate_cases():
    yield from generate_comparison_cases()
    yield from generate_sampling_cases()
    yield from generate_filter_cases()
    yield from generate_selection_cases()
    yield from generate_shape_cases()
    yield from generate_cast_cases()
    yield from generate_arithmetic_cases()
    yield from generate_reduction_cases()
