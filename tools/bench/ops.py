"""The image ops that filters.py does not cover, each as a single op."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from cases import (
    FULL_HD_SIZE,
    Case,
    Row,
    Size,
)
from native import convert_to_tensor_with_opencv
from op_cases import (
    LUMA_WEIGHTS,
    adjust_channel_contrast,
    adjust_contrast,
    adjust_hsv_saturation,
    adjust_sharpness,
    define_color_conversion,
    define_op,
    erase_rectangle,
    make_antialiased_case,
    make_area_case,
    make_auto_contrast_case,
    make_cast_case,
    make_color_matrix,
    make_correlation_case,
    make_crop_and_resize_case,
    make_crop_case,
    make_decode_case,
    make_encode_case,
    make_equalize_table,
    make_grid_sample_case,
    make_histogram_case,
    make_hue_case,
    make_normalize_case,
    make_pad_call,
    make_roi_align_case,
    make_rotate_case,
    make_tensorflow_bicubic_case,
    make_tensorflow_resize_case,
    make_yuv_case,
    solarize_image,
    split_planes,
)
from peers import (
    cv2,
)
from single_op import ImageFormat

FLOAT_FORMAT = {"dtype": "float32"}
PLANAR_FLOAT_FORMAT = {"dtype": "float32", "is_planar": True}
SATURATION_MATRIX = 1.3 * np.eye(3) - 0.3 * LUMA_WEIGHTS
CONTRAST_MATRIX = make_color_matrix(1.3, -0.3 * np.array([90, 120, 160]))
PADDINGS = [[0, 0], [32, 32], [32, 32], [0, 0]]

# Each entry is an op's case factory and its overrides of the default ImageFormat fields.
OP_CASE_FACTORIES: dict[str, tuple[Callable[[ImageFormat], Case], dict[str, Any]]] = {
    "Add": (
        define_op("Add", lambda x, out: np.add(x, np.float32(0.1), out), 0.1, peer_name="NumPy"),
        FLOAT_FORMAT,
    ),
    "AdjustBrightness": (
        define_op(
            "AdjustBrightness",
            lambda x, out: np.add(x, np.float32(0.1), out),
            0.1,
            peer_name="NumPy",
        ),
        FLOAT_FORMAT,
    ),
    "AdjustBrightnessV2": (
        define_op("AdjustBrightnessV2", lambda x, out: cv2.convertScaleAbs(x, out, 1.3), 1.3),
        {},
    ),
    "AdjustContrast chn_y": (
        define_op("AdjustContrast", adjust_contrast, 1.3, mean_mode="chn_y"),
        {},
    ),
    "AdjustContrast chn_wise": (define_op("AdjustContrast", adjust_channel_contrast, 1.3), {}),
    "AdjustContrast": (define_op("AdjustContrast", adjust_channel_contrast, 1.3), FLOAT_FORMAT),
    "AdjustContrastWithMean": (
        define_op(
            "AdjustContrastWithMean",
            lambda x, out: cv2.transform(x, CONTRAST_MATRIX, out),
            [90.0, 120.0, 160.0],
            1.3,
        ),
        {},
    ),
    "AdjustHue": (make_hue_case, {}),
    "AdjustHue on floats": (make_hue_case, FLOAT_FORMAT),
    "AdjustSaturation": (define_op("AdjustSaturation", adjust_hsv_saturation, 0.7), FLOAT_FORMAT),
    "AdjustSaturationV2": (
        define_op(
            "AdjustSaturationV2", lambda x, out: cv2.transform(x, SATURATION_MATRIX, out), 1.3
        ),
        {},
    ),
    "AdjustSharpness": (define_op("AdjustSharpness", adjust_sharpness, 2.0), {}),
    "AutoContrast": (make_auto_contrast_case, {}),
    "Cast": (make_cast_case, {}),
    "CenterCropPad": (partial(make_crop_case, "CenterCropPad"), {}),
    "Conv 5x5": (partial(make_correlation_case, "Conv"), PLANAR_FLOAT_FORMAT),
    "ConvertColor BGR2RGB": (define_color_conversion("BGR2RGB"), {}),
    "ConvertColor BGR2BGRA": (define_color_conversion("BGR2BGRA"), {}),
    "ConvertColor BGRA2BGR": (define_color_conversion("BGRA2BGR"), {"channels": 4}),
    "ConvertColor GRAY2BGR": (define_color_conversion("GRAY2BGR"), {"channels": 1}),
    "Correlation 5x5": (partial(make_correlation_case, "Correlation"), PLANAR_FLOAT_FORMAT),
    "Crop": (partial(make_crop_case, "Crop"), {}),
    "CropAndResize": (partial(make_crop_and_resize_case, "CropAndResize"), FLOAT_FORMAT),
    "CropAndResizeV2": (
        partial(make_crop_and_resize_case, "CropAndResizeV2", dtype=np.dtype("uint8")),
        {},
    ),
    "DecodeAndCropJpeg": (partial(make_decode_case, "DecodeAndCropJpeg", ".jpg"), {}),
    "DecodeJpeg": (partial(make_decode_case, "DecodeJpeg", ".jpg"), {}),
    "EncodeJpeg": (make_encode_case, {}),
    "Equalize": (partial(make_histogram_case, "Equalize", "equalize", make_equalize_table), {}),
    "Erase": (define_op("Erase", erase_rectangle, [50, 50, 100, 130], peer_name="NumPy"), {}),
    "Gather channels": (
        define_op(
            "Gather", lambda x, out: cv2.cvtColor(x, cv2.COLOR_BGR2RGB, out), [2, 1, 0], axis=3
        ),
        {},
    ),
    "GridSample": (make_grid_sample_case, PLANAR_FLOAT_FORMAT),
    "ImageDecoder PNG": (partial(make_decode_case, "ImageDecoder", ".png"), {}),
    "ImgCrop": (partial(make_crop_case, "ImgCrop"), {}),
    "ImgToTensor": (define_op("ImgToTensor", convert_to_tensor_with_opencv), {}),
    "Invert": (define_op("Invert", lambda x, out: cv2.bitwise_not(x, out)), {}),
    "NormalizeV2": (make_normalize_case, FLOAT_FORMAT),
    "NormalizeV2 on planes": (make_normalize_case, PLANAR_FLOAT_FORMAT),
    "Pad": (define_op("Pad", make_pad_call(cv2.BORDER_CONSTANT), [0, 32, 32, 0] * 2), {}),
    "PadV3D reflect": (
        define_op(
            "PadV3D", make_pad_call(cv2.BORDER_REFLECT_101), paddings=PADDINGS, mode="reflect"
        ),
        {},
    ),
    "Posterize": (
        define_op(
            "Posterize", lambda x, out: np.bitwise_and(x, 0xF0, out), bits=4, peer_name="NumPy"
        ),
        {},
    ),
    "Resize linear, antialiased": (partial(make_antialiased_case, "linear"), {}),
    "Resize cubic, antialiased": (partial(make_antialiased_case, "cubic"), {}),
    "ResizeBicubic": (make_tensorflow_bicubic_case, FLOAT_FORMAT),
    "ResizeBilinearV2": (
        partial(make_tensorflow_resize_case, "ResizeBilinearV2", cv2.INTER_LINEAR),
        FLOAT_FORMAT,
    ),
    "ResizeNearestNeighborV2": (
        partial(make_tensorflow_resize_case, "ResizeNearestNeighborV2", cv2.INTER_NEAREST),
        {},
    ),
    "ResizeV2 area": (make_area_case, {}),
    "ReverseV2 horizontal": (define_op("ReverseV2", lambda x, out: cv2.flip(x, 1, out), [2]), {}),
    "ReverseV2 vertical": (define_op("ReverseV2", lambda x, out: cv2.flip(x, 0, out), [1]), {}),
    "RgbToGrayscale": (
        define_op("RgbToGrayscale", lambda x, out: cv2.cvtColor(x, cv2.COLOR_RGB2GRAY, out)),
        {},
    ),
    "RoiAlign": (make_roi_align_case, PLANAR_FLOAT_FORMAT),
    "Rotate": (make_rotate_case, {}),
    "Slice": (partial(make_crop_case, "Slice"), {}),
    "Solarize": (
        define_op("Solarize", solarize_image, threshold=[128.0, 255.0]),
        {},
    ),
    "StridedSliceV2": (partial(make_crop_case, "StridedSliceV2"), {}),
    "Transpose to planes": (define_op("Transpose", split_planes, perm=[0, 3, 1, 2]), {}),
    "Transpose height and width": (
        define_op("Transpose", lambda x, out: cv2.transpose(x, out), perm=[0, 2, 1, 3]),
        {},
    ),
    "YUVToRGB": (make_yuv_case, {}),
}
OPS_WITH_TARGET_2 = ("AdjustContrast", "AdjustHue", "Resize ", "ResizeBi", "Rotate")


def make_op_row(name: str, size: Size) -> Row:
    make_case, format_overrides = OP_CASE_FACTORIES[name]
    image_format = ImageFormat(size, **format_overrides)
    target_ratio = 2 if name.startswith(OPS_WITH_TARGET_2) else 1
    return Row("ops", f"{name} {image_format}", target_ratio, partial(make_case, image_format))


def list_rows() -> Iterator[Row]:
    return (make_op_row(name, FULL_HD_SIZE) for name in OP_CASE_FACTORIES)
