"""The backend on which each golden case is expected to run. This module imports only NumPy."""

import re
from enum import Enum

import numpy as np

from .case import Case


class HostPlacement(Enum):
    """The backend that runs a node when both host backends are enabled."""

    CONSTANT_FOLDED = "constant-folded"  # No kernel runs.
    FUSED = "fused"
    OPENCV = "opencv"  # The last Step runs on opencv.
    OPENCV_THEN_FUSED = "opencv, then fused"


# The pixel types of the fused backend and of the device.
PIXEL_DTYPES = (np.uint8, np.float32)

# The first pattern that matches the start of a case's name overrides the rule for its dtype.
HOST_PLACEMENT_OVERRIDES = {
    HostPlacement.CONSTANT_FOLDED: ["(Shape|Size|ConstantOfShape)/"],
    HostPlacement.OPENCV_THEN_FUSED: [
        # These ops convert other dtypes to float32 and back, and the last conversion is fused.
        "(Adjust.*|AutoContrast|ConvertColor|Erase|GaussianBlur|Invert|NormalizeV2)/.*_float16",
        "(RgbToGrayscale|Rotate|Solarize|Warp.*|Calculate|Correlation)/.*float16",
        "SortAlong/values_float16",
        "CropAndResize/.*float16",
        "(CropAndResize.*|ResizeBi.*)/.*int16",
        # Fusion starts after a reduction, a flipped box, or a decoder that fusion does not handle.
        "(Reduce.*|SumAlong)/.*(uint8|float32)",
        "MatMul/left",
        "Correlation/groups3_window4x2",
        "CropAndResize.*/several.*uint8",
        "ImageDecoder/JPEG_Grayscale",
    ],
    HostPlacement.OPENCV: [
        # The fused backend has no stage for these Steps.
        "(AffineGrid|Arg.*|Calculate|EncodeJpeg|Equalize|Erase|SortAlong|Where)/",
        "(Equal|Greater.*|Less.*)/",
        "AutoContrast/(cutoff|ignore|.*float32)",
        "Solarize/.*float32",
        "Correlation/(window|groups1)",
        # The fused backend declines a transpose or a decoder that has nothing to fuse with.
        "Transpose/",
        "DecodeJpeg/(?!.*CHW)",
        "ImageDecoder/.*_RGB",
        # Arithmetic is fused only for a float32 image and a scalar or per-channel constant.
        "(Add|Sub|Mul|Div|Min|Max|Clip)/(.*uint8|sizes|images)",
        "Cast/(float16|int64|.*int64)",
        # The fused backend cannot interleave the pixels of two operands, or broadcast rows.
        "Concat.*/(channels|columns)",
        "Expand/planes",
    ],
}

# An operand of these cases must be constant to be fused.
CONSTANT_OPERAND_PATTERNS = [
    "(Add|Sub|Mul|Div|Min|Max|Clip|Gather|GatherND)/",
    "Conv/(padded|colors)",
    "Pad/constant",
]

# The ops that have an acldvpp call.
DEVICE_OPS = {
    *("AdjustBrightness", "AdjustBrightnessV2", "AdjustContrast", "AdjustContrastWithMean"),
    *("AdjustHue", "AdjustSaturationV2", "AdjustSharpness", "AutoContrast", "ConvertColor"),
    *("Crop", "CropAndResize", "CropAndResizeV2", "DecodeAndCropJpeg", "DecodeJpeg"),
    *("EncodeJpeg", "Equalize", "Erase", "GaussianBlur", "ImageDecoder", "ImgCrop", "ImgToTensor"),
    *("Invert", "NormalizeV2", "PadV3D", "Posterize", "Resize", "ResizeBilinearV2"),
    *("ResizeNearestNeighborV2", "ResizeV2", "ReverseV2", "RgbToGrayscale", "Rotate", "Solarize"),
    *("WarpAffineV2", "WarpPerspective"),
}
# The minimum image size in op_info/ascend910b.json.
MIN_DEVICE_HEIGHT, MIN_DEVICE_WIDTH = 4, 6

# The cases of DEVICE_OPS that stay on the host despite a supported dtype and size.
DEVICE_EXCEPTIONS = [
    # The op-info file excludes this dtype, layout or attribute value.
    "(AdjustBrightness|NormalizeV2)/.*uint8",
    "(AdjustBrightnessV2|AdjustSaturationV2)/.*float32",
    "ConvertColor/.*nchw",
    "Decode.*/.*ratio[248]",
    "GaussianBlur/kernel_size(7|.x7)",
    "PadV3D/.*no_paddings_contiguous",
    "Resize/.*antialias",
    "ResizeV2/area",
    "Rotate/.*(reflect|symmetric)",
    "WarpAffineV2/.*(cubic|area)",
    # No acldvpp call computes this function.
    "AdjustContrast/chn_wise",
    "AdjustContrastWithMean/(.*uint8|means1)",
    "AutoContrast/.*float32",
    "Crop/(axis1_offsets1x2x3|.*_chw)",
    "CropAndResize.*/(?!unscaled)",
    "CropAndResize/.*uint8",
    "ImgCrop/(boxes[23]|.*12x16x1)",
    "NormalizeV2/float16",
    "ReverseV2/axes-2x0x2",
    "Resize/.*(align_corners|tf_crop|cubic_coeff|exclude_outside|fractional|not_larger|not_smaller)",
    "Resize/(linear_asymmetric|to6x32|round_prefer_ceil|whole_scales_default)",
    "ResizeBilinearV2/(?!half_pixel_centers)",
    "ResizeNearestNeighborV2/(half_pixel_centers|align_corners|to34x15)",
    # The device decodes only baseline JPEG, and encodes only even sizes.
    ".*/(progressive|PNG|BMP|420_no_fancy)",
    "DecodeAndCropJpeg/(?!gray_default)",
    "EncodeJpeg/.*33x35",
    # The device's warps keep the input size, and take one matrix.
    "WarpAffineV2/shift",
    "WarpPerspective/(nearest_border_replicate|.*_2x12x16|default_chw)",
]


def matches_any(patterns: list[str], case: Case) -> bool:
    return any(re.match(pattern, case.name) for pattern in patterns)


def get_image(case: Case) -> np.ndarray:
    return case.inputs[1 if case.op == "Concat" else 0]


def get_host_placement(case: Case, *, has_constant_parameters: bool = True) -> HostPlacement:
    if not all(output.size for output in case.expected):
        return HostPlacement.CONSTANT_FOLDED
    for placement, patterns in HOST_PLACEMENT_OVERRIDES.items():
        if matches_any(patterns, case):
            return placement
    if not has_constant_parameters and matches_any(CONSTANT_OPERAND_PATTERNS, case):
        return HostPlacement.OPENCV
    return HostPlacement.FUSED if get_image(case).dtype in PIXEL_DTYPES else HostPlacement.OPENCV


def runs_on_device(case: Case) -> bool:
    image = get_image(case)
    if case.op not in DEVICE_OPS or image.dtype not in PIXEL_DTYPES:
        return False
    if image.ndim > 1:  # An encoded image file has rank 1.
        is_planar = case.layout == "NCHW" or (case.layout == "ND" and image.shape[-1] > 4)
        height, width = image.shape[-2:] if is_planar else image.shape[-3:-1]
        if height < MIN_DEVICE_HEIGHT or width < MIN_DEVICE_WIDTH:
            return False
    return not matches_any(DEVICE_EXCEPTIONS, case)
