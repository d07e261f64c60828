"""Valid nodes of each op in the toolkit's op-info file, on both sides of each of its limits."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from tests.ge.support import make_desc, make_single_op_graph


@dataclass(frozen=True)
class Image:
    dtype: str = "uint8"
    layout: str = "NHWC"  # The format declared to GE.
    axes: str = "NHWC"  # The axis order of the shape.
    n: int = 1
    h: int = 48
    w: int = 64
    c: int = 3

    def make_desc(self, **image_overrides):
        image = replace(self, **image_overrides)
        sizes = [getattr(image, axis) for axis in image.axes.lower()]
        return make_desc(image.dtype, sizes, image.layout)

    @property
    def is_channels_first(self):
        return not self.axes.endswith("C")

    def make_channel_parameters(self):
        return np.ones(self.make_desc(n=1, h=1, w=1)["shape"], np.float32)


def generate_nodes(x):
    """Yields an op, its inputs after the image, its output, and choices for its attributes."""
    same_size_desc, resized_desc, scalar_operand = (
        x.make_desc(),
        x.make_desc(h=24, w=32),
        np.float32([0.5]),
    )
    size, batch_index = np.int32([24, 32]), np.int32([0])
    data_format_choices = {"data_format": ["CHW" if x.is_channels_first else "HWC"]}
    coordinate_flags = {"align_corners": [False, True], "half_pixel_centers": [False, True]}
    dtype_choice = {"dtype": [same_size_desc["type"]]}
    interpolations = ["bilinear", "nearest"]
    is_float = x.dtype.startswith("float")

    yield "AdjustBrightnessV2", [scalar_operand], same_size_desc, {}
    yield (
        "AdjustContrastWithMean",
        [x.make_channel_parameters(), scalar_operand],
        same_size_desc,
        data_format_choices,
    )
    yield "NormalizeV2", [x.make_channel_parameters()] * 2, x.make_desc(dtype="float32"), {}
    yield "ReverseV2", [np.int32([x.axes.index("W")])], same_size_desc, {}
    yield "ResizeNearestNeighborV2", [size], resized_desc, coordinate_flags
    yield "ResizeBilinearV2", [size], resized_desc, coordinate_flags | dtype_choice
    yield "ResizeBicubic", [size], resized_desc, coordinate_flags | dtype_choice
    yield (
        "ResizeV2",
        [size],
        resized_desc,
        data_format_choices | {"interpolation": [*interpolations, "cubic"]},
    )
    yield "ResizeV2", [np.int64([3, 5])], x.make_desc(h=3, w=5), data_format_choices
    mode_choices = {"mode": ["nearest", "linear", "cubic"]}
    yield (
        "Resize",
        [np.float32([]), np.float32([]), np.int64(resized_desc["shape"])],
        resized_desc,
        mode_choices,
    )
    yield "Resize", [None, None, np.int64(resized_desc["shape"])], resized_desc, {}
    padding_modes = {"padding_mode": ["constant", "reflect", "edge"]}
    blur_choices = {"kernel_size": [[3, 5], [1, 1], [7, 3]], "sigma": [[1.0, 1.0]]}
    yield (
        "GaussianBlur",
        [],
        same_size_desc,
        blur_choices | {"padding_mode": ["constant", "reflect"]},
    )
    rotation_choices = {"angle": [30.0], "interpolation": interpolations, "center": [[], [1, 2]]}
    yield "Rotate", [], same_size_desc, data_format_choices | padding_modes | rotation_choices
    translation_matrix = np.float32([[1, 0, 1], [0, 1, 2], [0, 0, 1]])
    yield (
        "WarpAffineV2",
        [translation_matrix[:2], size],
        resized_desc,
        data_format_choices | {"interpolation": interpolations},
    )
    warp_choices = {"out_height": [24], "out_width": [32], "interpolation_mode": interpolations}
    border_choices = {"border_type": ["BORDER_CONSTANT", "BORDER_REPLICATE"]}
    for matrix in (np.float64(translation_matrix), translation_matrix):
        yield (
            "WarpPerspective",
            [matrix],
            resized_desc,
            data_format_choices | warp_choices | border_choices,
        )
    cropped_desc = x.make_desc(h=x.h - 1, w=x.w - 1)
    yield "Crop", [cropped_desc], cropped_desc, {"axis": [x.axes.index("H"), 0], "offsets": [[0]]}
    for margin in (2, 2048, 2049):
        margins = [[0, margin if axis == "W" else 0] for axis in x.axes]
        fill_choices = {"constant_values": [0, 255, 256], "mode": ["constant", "edge"]}
        yield "PadV3D", [], x.make_desc(w=x.w + margin), {"paddings": [margins]} | fill_choices
    if is_float:
        yield "AdjustBrightness", [scalar_operand], same_size_desc, {}
    if x.dtype == "uint8":
        axes = x.axes[:-3] + "CHW"
        yield "ImgToTensor", [], x.make_desc(dtype="float32", layout="NCHW", axes=axes), {}
    if x.c == 3:
        yield (
            "AdjustContrast",
            [scalar_operand],
            same_size_desc,
            data_format_choices | {"mean_mode": ["chn_wise", "chn_y"]},
        )
        yield "AdjustHue", [scalar_operand], same_size_desc, data_format_choices
        yield "AdjustSaturation", [scalar_operand], same_size_desc, {}
        yield "AdjustSaturationV2", [scalar_operand], same_size_desc, data_format_choices
        for c in (1, 3):
            yield (
                "RgbToGrayscale",
                [],
                x.make_desc(c=c),
                data_format_choices | {"output_channels": [c]},
            )
    yield (
        "ImgCrop",
        [np.int32([[1, 1, x.w, x.h]]), batch_index],
        x.make_desc(n=1, h=x.h - 1, w=x.w - 1),
        data_format_choices,
    )
    if len(x.axes) == 4:
        box_inputs = [np.float32([[0, 0, 1, 1]]), batch_index, size]
        yield "CropAndResize", box_inputs, x.make_desc(n=1, h=24, w=32, dtype="float32"), {}
        yield "CropAndResizeV2", box_inputs, x.make_desc(n=1, h=24, w=32), dtype_choice


def generate_images():
    layouts = [("NHWC", "NHWC"), ("NCHW", "NCHW"), ("NHWC", "HWC"), ("NCHW", "CHW")]
    layouts += [("ND", axes) for _, axes in layouts]
    for (layout, axes), dtype in itertools.product(
        layouts, ["uint8", "float32", "float16", "int32"]
    ):
        yield Image(dtype, layout, axes)
    image_overrides = [{"c": 1}, {"c": 2}, {"c": 4}, {"n": 2}]
    image_overrides += [{"w": w} for w in (5, 6, 7, 4096, 4097, 32768, 32769)]
    image_overrides += [{"h": h} for h in (3, 4, 5, 8192, 8193, 32768, 32769)]
    for layout, dtype, overrides in itertools.product(
        ["NHWC", "NCHW"], ["uint8", "float32"], image_overrides
    ):
        yield Image(dtype, layout, layout, **overrides)


def generate_boundary_cases():
    """Yields a label and a graph. Default images get all attribute values and dynamic inputs."""
    for x in generate_images():
        is_default_image = x in (Image(), Image("float32", "NCHW", "NCHW"))
        for op, inputs, output, choices in generate_nodes(x):
            dynamic_inputs = [
                make_desc(input_value.dtype.name, input_value.shape)
                if isinstance(input_value, np.ndarray)
                else input_value
                for input_value in inputs
            ]
            for values in itertools.islice(
                itertools.product(*choices.values()), None if is_default_image else 1
            ):
                attrs = dict(zip(choices, values, strict=True))
                for parameters in (inputs, dynamic_inputs) if is_default_image else (inputs,):
                    yield (
                        f"{op} {attrs} {x}",
                        make_single_op_graph(op, [x.make_desc(), *parameters], output, **attrs),
                    )
    for ratio, layout, dtype in itertools.product([1, 2], ["HWC", "CHW"], ["uint8", "float32"]):
        attrs = {"ratio": ratio, "dst_img_format": layout, "channels": 3}
        for op, window_inputs in (
            ("DecodeJpeg", []),
            ("DecodeAndCropJpeg", [np.int32([0, 0, 48, 64])]),
        ):
            output = Image(dtype, "ND", layout).make_desc()
            yield (
                f"{op} {attrs} {dtype}",
                make_single_op_graph(
                    op, [make_desc("string", []), *window_inputs], output, **attrs
                ),
            )
