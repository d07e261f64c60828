"""Creates the benchmark case and the peers of each op in ops.py."""

from collections.abc import Callable
from typing import Any

import filters
import numpy as np
from cases import (
    Array,
    Call,
    Case,
    Size,
    encode_photograph,
    get_scratch_buffer,
    make_nv12_frame,
)
from peers import (
    IMAGENET_MEAN,
    IMAGENET_STD,
    cv2,
    decode_with_opencv,
    decode_with_torchvision,
    image_ops,
    make_fast_resize_call,
    pillow,
    resize_with_kornia,
    resize_with_torch,
    torch,
    torchvision,
)
from single_op import ImageFormat, make_op_call, make_op_case

LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114])
PIXEL_VALUES = np.arange(256)
BINOMIAL_KERNEL = np.array([1, 4, 6, 4, 1], np.float32) / 16


def define_op(
    op: str, peer: Call, *constants: Any, peer_name: str = "OpenCV", **attributes: Any
) -> Callable[[ImageFormat], Case]:
    """Returns the case factory of an op that has a single competitive peer."""

    def make_case(image_format: ImageFormat) -> Case:
        case = make_op_case(image_format, op, *constants, **attributes)
        case.peers = {peer_name: image_format.adapt_call(peer)}
        return case

    return make_case


def make_color_matrix(gains: Any, offsets: Any) -> Array:
    """Adds a small epsilon, because cv2.transform is ten times slower on a diagonal matrix."""
    return np.column_stack([np.eye(3) * gains + 1e-6, np.broadcast_to(offsets, 3)])


def compute_channel_means(x: Array) -> Array:
    """Reducing the rows first is faster than cv2.mean on the whole image."""
    sum_depth = cv2.CV_32S if x.dtype == np.uint8 else cv2.CV_32F
    column_sums = cv2.reduce(x.reshape(len(x), -1), 0, cv2.REDUCE_SUM, dtype=sum_depth)
    return np.array(cv2.mean(column_sums.reshape(1, -1, 3))[:3]) / len(x)


def apply_lookup_table(x: Array, out: Array, table: Array) -> Array:
    return cv2.LUT(x, np.clip(table, 0, 255).astype(np.uint8), out)


def adjust_contrast(x: Array, out: Array) -> Array:
    return cv2.transform(
        x, make_color_matrix(1.3, -0.3 * (LUMA_WEIGHTS @ compute_channel_means(x))), out
    )


def adjust_channel_contrast(x: Array, out: Array) -> Array:
    return cv2.transform(x, make_color_matrix(1.3, -0.3 * compute_channel_means(x)), out)


def make_hue_case(image_format: ImageFormat) -> Case:
    def adjust_float_hue(x: Array, out: Array) -> Array:
        cv2.cvtColor(x, cv2.COLOR_RGB2HSV, out)
        return cv2.cvtColor(cv2.add(out, (36, 0, 0, 0), out), cv2.COLOR_HSV2RGB, out)

    def adjust_uint8_hue(x: Array, out: Array) -> Array:
        cv2.cvtColor(x, cv2.COLOR_RGB2HSV, out)
        return cv2.cvtColor(cv2.add(out, (18, 0, 0, 0), out), cv2.COLOR_HSV2RGB, out)

    case = make_op_case(image_format, "AdjustHue", 0.1)
    case.peers = {
        "OpenCV": image_format.adapt_call(
            adjust_uint8_hue if image_format.dtype == "uint8" else adjust_float_hue
        )
    }
    case.oracle = lambda x, _: adjust_float_hue(*[x[0].astype(np.float32)] * 2)
    # OpenCV's 8-bit HSV conversion has a large quantization error, but is widely used.
    case.peer_tolerance = 8 * image_format.quantization_step
    return case


def adjust_hsv_saturation(x: Array, out: Array) -> Array:
    cv2.cvtColor(x, cv2.COLOR_RGB2HSV, out)
    return cv2.cvtColor(
        cv2.transform(out, make_color_matrix([1, 0.7, 1], 0), out), cv2.COLOR_HSV2RGB, out
    )


def adjust_sharpness(x: Array, out: Array) -> None:
    kernel = np.full((3, 3), -1 / 13, np.float32)
    kernel[1, 1] = 2 - 5 / 13
    cv2.filter2D(x, -1, kernel, out)
    out[[0, -1]], out[:, [0, -1]] = x[[0, -1]], x[:, [0, -1]]


def make_histogram_case(
    op: str, name: str, make_table: Callable[[Array], Array], image_format: ImageFormat
) -> Case:
    def run_opencv(x: Array, out: Array) -> Array:
        histogram = [cv2.calcHist([x], [i], None, [256], [0, 256]).ravel() for i in range(3)]
        return apply_lookup_table(
            x, out, np.dstack([make_table(counts.astype(int)) for counts in histogram])
        )

    def run_pillow(x: Array, _: Array) -> Array:
        return getattr(image_ops, name)(pillow.fromarray(x))

    case = make_op_case(image_format, op)
    case.peers = {
        "Pillow": image_format.adapt_call(run_pillow),
        "OpenCV": image_format.adapt_call(run_opencv),
    }
    return case


def make_equalize_table(histogram: Array) -> Array:
    step = histogram[histogram > 0][:-1].sum() // 255
    return (np.cumsum(histogram) - histogram + step // 2) // step


def make_auto_contrast_case(image_format: ImageFormat) -> Case:
    def make_stretch_table(histogram: Array) -> Array:
        minimum, maximum = np.flatnonzero(histogram)[[0, -1]]
        return (PIXEL_VALUES - minimum) * 255 / (maximum - minimum)

    def stretch_value_range(x: Array, out: Array) -> Array:
        rows = x.reshape(len(x), -1)
        minimum, maximum = (
            extrema.reshape(-1, 3).T.copy() for extrema in (rows.min(0), rows.max(0))
        )
        gains = 255 / (maximum.max(1) - minimum.min(1))
        return cv2.transform(x, make_color_matrix(gains, -gains * minimum.min(1)), out)

    case = make_histogram_case("AutoContrast", "autocontrast", make_stretch_table, image_format)
    case.peers = {**case.peers, "OpenCV + NumPy": image_format.adapt_call(stretch_value_range)}
    return case


def define_color_conversion(mode: str) -> Callable[[ImageFormat], Case]:
    conversion_code = getattr(cv2, f"COLOR_{mode}")
    return define_op(
        "ConvertColor", lambda x, out: cv2.cvtColor(x, conversion_code, out), mode=mode
    )


def make_yuv_case(image_format: ImageFormat) -> Case:
    frame = make_nv12_frame(image_format.size)
    peers: dict[str, Call] = {"OpenCV": lambda x, out: cv2.cvtColor(x, cv2.COLOR_YUV2RGB_NV12, out)}
    return Case(frame, make_op_call("YUVToRGB", frame), peers, tolerance=1)


def make_crop_case(op: str, image_format: ImageFormat) -> Case:
    height, width = image_format.size.height * 3 // 4, image_format.size.width * 3 // 4
    top, left = (image_format.size.height - height) // 2, (image_format.size.width - width) // 2
    window = [top, left], [top + height, left + width], [1, 2]
    arguments: dict[str, tuple[Any, dict[str, Any]]] = {
        "Slice": (window, {}),
        "StridedSliceV2": (window, {}),
        "CenterCropPad": ([[height, width]], {"axes": [1, 2]}),
        "ImgCrop": ([[[left, top, left + width, top + height]], [0]], {}),
        "Crop": ([np.zeros((1, height, width, 3), "B")], {"axis": 1, "offsets": [top, left, 0]}),
    }
    case = make_op_case(image_format, op, *arguments[op][0], **arguments[op][1])
    region = np.s_[:, top : top + height, left : left + width]
    case.peers, case.read_fraction = {"NumPy": lambda x, out: np.copyto(out, x[region])}, 9 / 16
    return case


def erase_rectangle(x: Array, out: Array) -> None:
    np.copyto(out, x)
    out[50:150, 50:180] = 0


def solarize_image(x: Array, out: Array) -> Array:
    return cv2.min(x, cv2.bitwise_not(x, out), out)


def make_pad_call(border_type: int) -> Call:
    return lambda x, out: cv2.copyMakeBorder(x, 32, 32, 32, 32, border_type, out)


def split_planes(x: Array, out: Array) -> None:
    cv2.split(x, list(out))


def make_normalize_case(image_format: ImageFormat) -> Case:
    gains = 1 / np.array(IMAGENET_STD)
    affine_matrix = make_color_matrix(gains, -gains * IMAGENET_MEAN)

    def normalize_planes(x: Array, out: Array) -> None:
        for plane, output, gain, offset in zip(
            x[0], out[0], gains, affine_matrix[:, 3], strict=True
        ):
            cv2.addWeighted(plane, gain, plane, 0, offset, output)

    case = make_op_case(image_format, "NormalizeV2", IMAGENET_MEAN, IMAGENET_STD)
    interleaved_call = image_format.adapt_call(lambda x, out: cv2.transform(x, affine_matrix, out))
    case.peers = {"OpenCV": normalize_planes if image_format.is_planar else interleaved_call}
    return case


def make_cast_case(image_format: ImageFormat) -> Case:
    case = make_op_case(image_format, "Cast", to=np.dtype("float32"))
    case.peers = {
        "NumPy": lambda x, out: np.copyto(out, x),
        "torch": lambda x, out: torch.from_numpy(out).copy_(torch.from_numpy(x)),
    }
    return case


def make_tensorflow_resize_case(
    op: str, interpolation_flag: int, image_format: ImageFormat
) -> Case:
    """The output is float, except for the nearest-neighbor op."""
    output_size = Size(image_format.size.width * 8 // 15, image_format.size.height * 8 // 15)
    case = make_op_case(
        image_format,
        op,
        output_size[::-1],
        half_pixel_centers=interpolation_flag != cv2.INTER_NEAREST,
    )
    case.peers = {
        "OpenCV": image_format.adapt_call(
            lambda x, out: cv2.resize(x, output_size, out, interpolation=interpolation_flag)
        )
    }
    case.outlier_fraction = 0.02 if interpolation_flag == cv2.INTER_NEAREST else 0
    return case


def make_tensorflow_bicubic_case(image_format: ImageFormat) -> Case:
    """Disables half-pixel centers, as DVPP requires. cv2.resize has no such transform."""
    output_size = Size(image_format.size.width * 8 // 15, image_format.size.height * 8 // 15)
    scale_matrix = np.diag([*np.divide(image_format.size, output_size), 0])[:2]
    warp_flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
    case = make_op_case(image_format, "ResizeBicubic", output_size[::-1])
    return filters.set_warp_peer(
        case,
        image_format,
        lambda x, out: cv2.warpAffine(x, scale_matrix, output_size, out, *warp_flags),
    )


def make_antialiased_case(mode: str, image_format: ImageFormat) -> Case:
    output_size = Size(image_format.size.width // 3, image_format.size.height * 2 // 7)
    pillow_attributes = {"antialias": 1, "exclude_outside": 1, "cubic_coeff_a": -0.5}
    case = make_op_case(
        image_format,
        "Resize",
        None,
        None,
        [1, *output_size[::-1], 3],
        mode=mode,
        **pillow_attributes,
    )
    peers: dict[str, Call] = {
        "Pillow": lambda x, _: pillow.fromarray(x).resize(
            output_size, getattr(pillow, f"BI{mode.upper()}")
        ),
        "torch": lambda x, _: resize_with_torch(x, output_size, f"bi{mode}", True),
    }
    if mode == "cubic":
        peers["kornia-rs"] = lambda x, _: resize_with_kornia(x, output_size, "bicubic")
    case.peers = {
        **{name: image_format.adapt_call(call) for name, call in peers.items()},
        "fast_image_resize": make_fast_resize_call(output_size, f"bi{mode}", True),
    }
    return case


def make_area_case(image_format: ImageFormat) -> Case:
    output_size = Size(image_format.size.width // 3, image_format.size.height * 2 // 7)
    make_case = define_op(
        "ResizeV2",
        lambda x, out: cv2.resize(x, output_size, out, interpolation=cv2.INTER_AREA),
        output_size[::-1],
        interpolation="area",
    )
    return make_case(image_format)


def make_rotate_case(image_format: ImageFormat) -> Case:
    matrix = filters.make_rotation_matrix(image_format.size)
    case = make_op_case(image_format, "Rotate", angle=15.0, interpolation="bilinear")
    return filters.set_warp_peer(
        case, image_format, lambda x, out: cv2.warpAffine(x, matrix, image_format.size, out)
    )


def make_grid_sample_case(image_format: ImageFormat) -> Case:
    grid_points = np.dstack([*np.meshgrid(*[np.linspace(-0.7, 0.7, 256)] * 2)]) @ [
        [1, 0.2],
        [-0.2, 1],
    ]
    pixel_coordinates = ((grid_points + 1) * (np.array(image_format.size) - 1) / 2).astype(
        np.float32
    )
    case = make_op_case(image_format, "GridSample", grid_points[None], align_corners=1)
    case.read_fraction = min(512 / image_format.size.height, 1) * 0.7
    return filters.set_warp_peer(
        case, image_format, lambda x, out: cv2.remap(x, pixel_coordinates, None, 1, out)
    )


NORMALIZED_BOXES = np.array([[i / 20, i / 16, i / 20 + 0.5, i / 16 + 0.3] for i in range(8)])


def make_crop_and_resize_case(op: str, image_format: ImageFormat, **attributes: Any) -> Case:
    top, left, bottom, right = (
        NORMALIZED_BOXES * np.tile(np.array(image_format.size[::-1]) - 1, 2)
    ).T
    matrices = [
        np.array([[(x2 - x1) / 223, 0, x1], [0, (y2 - y1) / 223, y1]])
        for y1, x1, y2, x2 in zip(top, left, bottom, right, strict=True)
    ]

    def run_opencv(x: Array, out: Array) -> None:
        for matrix, output in zip(matrices, out, strict=True):
            cv2.warpAffine(
                x[0], matrix, (224, 224), output, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            )

    case = make_op_case(image_format, op, NORMALIZED_BOXES, [0] * 8, [224, 224], **attributes)
    case.peers, case.tolerance, case.outlier_fraction = (
        {"OpenCV": run_opencv},
        2 * image_format.quantization_step,
        0.001,
    )
    return case


def make_roi_align_case(image_format: ImageFormat) -> Case:
    boxes = (NORMALIZED_BOXES[:, [1, 0, 3, 2]] * np.tile(image_format.size, 2)).astype(np.float32)

    def run_torchvision(x: Array, _: Array) -> Array:
        box_lists = [torch.from_numpy(boxes)]
        return torchvision.ops.roi_align(torch.from_numpy(x), box_lists, 112, 1, 2, aligned=True)

    size_attributes = {"output_height": 112, "output_width": 112, "sampling_ratio": 2}
    case = make_op_case(image_format, "RoiAlign", boxes, [0] * 8, **size_attributes)
    case.peers = {"torch": run_torchvision}
    return case


def make_correlation_case(op: str, image_format: ImageFormat) -> Case:
    weights = np.tile(np.outer(BINOMIAL_KERNEL, BINOMIAL_KERNEL), (3, 1, 1, 1))

    def run_opencv(x: Array, out: Array) -> None:
        for plane, output in zip(x[0], out[0], strict=True):
            filtered_plane = output if op == "Conv" else get_scratch_buffer(plane.shape, np.float32)
            cv2.sepFilter2D(
                plane,
                -1,
                BINOMIAL_KERNEL,
                BINOMIAL_KERNEL,
                filtered_plane,
                borderType=cv2.BORDER_CONSTANT,
            )
            if op != "Conv":
                output[:] = filtered_plane[2:-2, 2:-2]

    if op == "Conv":
        case = make_op_case(image_format, op, weights, group=3, pads=[2] * 4)
    else:
        case = make_op_case(image_format, op, weights.reshape(1, 3, 5, 5), ..., groups=3)
    case.peers = {"OpenCV": run_opencv}
    return case


def make_decode_case(op: str, extension: str, image_format: ImageFormat) -> Case:
    file = encode_photograph(image_format.size, extension)
    width, height = image_format.size
    window = [[height // 4, width // 4, height // 2, width // 2]] if "Crop" in op else []
    region = next((np.s_[y : y + h, x : x + w] for y, x, h, w in window), np.s_[:, :])
    peers: dict[str, Call] = {
        "OpenCV": lambda x, _: decode_with_opencv(x)[region],
        "torch": lambda x, _: decode_with_torchvision(x)[region],
    }
    return Case(file, make_op_call(op, file, window), peers)


def make_encode_case(image_format: ImageFormat) -> Case:
    def run_opencv(x: Array, _: Array) -> Array:
        bgr = cv2.cvtColor(x[0], cv2.COLOR_RGB2BGR, get_scratch_buffer(x.shape[1:]))
        return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 75])[1]

    def run_torchvision(x: Array, _: Array) -> Array:
        return torchvision.io.encode_jpeg(torch.from_numpy(x[0]).permute(2, 0, 1), 75)

    case = make_op_case(image_format, "EncodeJpeg")
    case.peers, case.tolerance = {"OpenCV": run_opencv, "torch": run_torchvision}, 0
    return case
