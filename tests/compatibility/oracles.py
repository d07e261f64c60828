"""The inputs and expected outputs of each stored recipe, from Pillow, OpenCV and NumPy."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from tests.support import pillow
from tests.support.plugin import ROOT

PILLOW_IMAGE = Image.open(ROOT / "examples" / "rocket.jpg").resize((144, 96))
RGB_PIXELS = np.asarray(PILLOW_IMAGE)
GRAY_PIXELS = cv2.cvtColor(RGB_PIXELS, cv2.COLOR_RGB2GRAY)[..., None]
YUV_FRAME = np.random.default_rng(0).integers(16, 236, (60, 48), np.uint8)
AFFINE_MATRIX = np.array([[0.9, 0.2, -5], [-0.1, 1.1, 7]])
PERSPECTIVE_MATRIX = np.array([[1.1, 0.1, -9], [0.05, 0.9, 4], [4e-4, -3e-4, 1]])
CROP_BOXES = np.float32([[0, 0, 20, 16], [60, 44, 80, 60]])
IMAGENET_STATISTICS = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
CLIP_STATISTICS = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
INCEPTION_STATISTICS = 0.5, 0.5
# The size of one 8-bit level after normalization with the smallest standard deviation above.
NORMALIZED_TOLERANCE = 1.01 / 255 / 0.224


@dataclass
class Case:
    outputs: dict[str, np.ndarray]
    tolerance: float  # The maximum error of pixel_values. The other outputs must be exact.
    inputs: dict[str, np.ndarray] = field(default_factory=lambda: {"image": RGB_PIXELS})


def make_pixel_expectation(pixels, tolerance=0, inputs=None, **other_outputs):
    outputs = {"pixel_values": np.asarray(pixels)[None], **other_outputs}
    return Case(outputs, tolerance, {"image": RGB_PIXELS, **(inputs or {})})


def make_tensor_expectation(pixels, statistics, **other_outputs):
    tensor = normalize_pixels(pixels, statistics)
    return make_pixel_expectation(tensor, NORMALIZED_TOLERANCE, **other_outputs)


def normalize_pixels(pixels, statistics):
    mean, std = statistics
    return np.float32((pixels / 255 - mean) / std).transpose(2, 0, 1)


def resize_pixels(height, width, resample=Image.BILINEAR, pixels=RGB_PIXELS):
    return np.asarray(pillow.resize_width_first(Image.fromarray(pixels), (width, height), resample))


def pad_pixels(pixels, top, bottom, left, right, fill):
    return cv2.copyMakeBorder(pixels, top, bottom, left, right, cv2.BORDER_CONSTANT, value=fill)


def convert_bt709_full_range(frame):
    chroma = frame[40:].reshape(20, 24, 2).repeat(2, 0).repeat(2, 1) - 128.0
    chroma_weights = np.array([[0, -0.1873, 1.8556], [1.5748, -0.4681, 0]])
    return np.uint8((frame[:40, :, None] + chroma @ chroma_weights).clip(0, 255).round())


def split_patches(tensor):
    """Returns Qwen2-VL's rows: 14 x 14 patches in 2 x 2 groups, with each channel duplicated."""
    _, height, width = tensor.shape
    return np.float32(
        [
            tensor[:, top + dy :, left + dx :][:, :14, :14].repeat(2, 0).ravel()
            for top in range(0, height, 28)
            for left in range(0, width, 28)
            for dy in (0, 14)
            for dx in (0, 14)
        ]
    )


ROTATION_MATRIX = cv2.getRotationMatrix2D((143 / 2, 95 / 2), 30, 1)
BOX_CROPS = np.stack(
    [cv2.resize(RGB_PIXELS[y1:y2, x1:x2], (10, 8)) for x1, y1, x2, y2 in CROP_BOXES.astype(int)]
)
YUV_INPUT = {"image": YUV_FRAME}

RECIPE_CASES = {
    "resize_pillow": make_pixel_expectation(resize_pixels(40, 70), 1),
    "resize_lanczos": make_pixel_expectation(resize_pixels(40, 70, Image.LANCZOS), 1),
    "resize_nearest": make_pixel_expectation(resize_pixels(32, 48, Image.NEAREST)),
    "resize_opencv": make_pixel_expectation(cv2.resize(RGB_PIXELS, (70, 40)), 1),
    "resize_area": make_pixel_expectation(
        cv2.resize(RGB_PIXELS, (48, 32), interpolation=cv2.INTER_AREA), 1
    ),
    "resize_shortest": make_pixel_expectation(resize_pixels(48, 72, Image.BICUBIC), 1),
    "resize_longest": make_pixel_expectation(resize_pixels(48, 72), 1),
    "resize_inside": make_pixel_expectation(resize_pixels(32, 48), 1),
    "resize_cover": make_pixel_expectation(resize_pixels(48, 72), 1),
    "resize_pixels": make_pixel_expectation(resize_pixels(48, 72), 1),
    "center_crop": make_pixel_expectation(RGB_PIXELS[26:71, 40:105]),
    "center_crop_transformers": make_pixel_expectation(RGB_PIXELS[25:70, 39:104]),
    "crop": make_pixel_expectation(pad_pixels(RGB_PIXELS[:17, 130:], 3, 0, 0, 16, (1, 2, 3))),
    "pad": make_pixel_expectation(pad_pixels(RGB_PIXELS, 2, 2, 3, 3, (9, 9, 9))),
    "pad_mask": make_pixel_expectation(
        pad_pixels(RGB_PIXELS, 0, 32, 0, 48, 0),
        pixel_mask=np.pad(np.ones((1, 96, 144), np.int64), [(0, 0), (0, 32), (0, 48)]),
    ),
    "letterbox": make_pixel_expectation(
        pad_pixels(cv2.resize(RGB_PIXELS, (72, 48)), 12, 12, 0, 0, (114, 114, 114)),
        1,
        box_scale=np.float32([[2, 2, 2, 2]]),
        box_offset=np.float32([[0, -24, 0, -24]]),
    ),
    "crop_boxes": Case({"pixel_values": BOX_CROPS}, 1, {"image": RGB_PIXELS, "boxes": CROP_BOXES}),
    "flip": make_pixel_expectation(RGB_PIXELS[:, ::-1]),
    "flip_vertical": make_pixel_expectation(RGB_PIXELS[::-1]),
    "rotate": make_pixel_expectation(
        cv2.warpAffine(RGB_PIXELS, ROTATION_MATRIX, (144, 96), borderValue=[60] * 3), 4
    ),
    "warp_affine": make_pixel_expectation(cv2.warpAffine(RGB_PIXELS, AFFINE_MATRIX, (80, 60)), 1),
    "warp_affine_input": make_pixel_expectation(
        cv2.warpAffine(RGB_PIXELS, AFFINE_MATRIX, (80, 60)), 1, {"matrix": AFFINE_MATRIX}
    ),
    "warp_perspective": make_pixel_expectation(
        cv2.warpPerspective(RGB_PIXELS, PERSPECTIVE_MATRIX, (80, 60)), 1
    ),
    "blur": make_pixel_expectation(cv2.GaussianBlur(RGB_PIXELS, (5, 5), 1.2), 1),
    "normalize": make_pixel_expectation(normalize_pixels(RGB_PIXELS, IMAGENET_STATISTICS), 1e-5),
    "normalize_float16": make_pixel_expectation(
        np.float16(normalize_pixels(RGB_PIXELS, INCEPTION_STATISTICS)), 1e-3
    ),
    "reverse_channels": make_pixel_expectation(RGB_PIXELS[..., ::-1]),
    "grayscale": make_pixel_expectation(GRAY_PIXELS, 1),
    "brightness": make_pixel_expectation(ImageEnhance.Brightness(PILLOW_IMAGE).enhance(1.3), 1),
    "contrast": make_pixel_expectation(ImageEnhance.Contrast(PILLOW_IMAGE).enhance(1.4), 1),
    "saturation": make_pixel_expectation(ImageEnhance.Color(PILLOW_IMAGE).enhance(0.6), 1),
    "sharpness": make_pixel_expectation(ImageEnhance.Sharpness(PILLOW_IMAGE).enhance(1.5), 1),
    "hue": make_pixel_expectation(np.roll(RGB_PIXELS, 1, 2), 1),
    "autocontrast": make_pixel_expectation(ImageOps.autocontrast(PILLOW_IMAGE, 2), 1),
    "equalize": make_pixel_expectation(ImageOps.equalize(PILLOW_IMAGE)),
    "invert": make_pixel_expectation(ImageOps.invert(PILLOW_IMAGE)),
    "posterize": make_pixel_expectation(ImageOps.posterize(PILLOW_IMAGE, 3)),
    "solarize": make_pixel_expectation(ImageOps.solarize(PILLOW_IMAGE, 60)),
    "output_size": make_pixel_expectation(RGB_PIXELS[3:23, 5:35], crop_size=np.int64([[20, 30]])),
    "input_gray": make_pixel_expectation(255 - GRAY_PIXELS, 0, {"image": GRAY_PIXELS}),
    "input_nv12": make_pixel_expectation(
        cv2.cvtColor(YUV_FRAME, cv2.COLOR_YUV2RGB_NV12), 1, YUV_INPUT
    ),
    "input_nv21": make_pixel_expectation(
        cv2.cvtColor(YUV_FRAME, cv2.COLOR_YUV2RGB_NV21), 1, YUV_INPUT
    ),
    "input_nv12_bt709": make_pixel_expectation(convert_bt709_full_range(YUV_FRAME), 1, YUV_INPUT),
    "config_convnext": make_tensor_expectation(
        resize_pixels(256, 384, Image.BICUBIC)[16:240, 80:304], IMAGENET_STATISTICS
    ),
    "config_vit": make_tensor_expectation(resize_pixels(64, 64), INCEPTION_STATISTICS),
    "config_clip": make_tensor_expectation(
        resize_pixels(48, 72, Image.BICUBIC)[:, 12:60], CLIP_STATISTICS
    ),
    "config_timm": make_tensor_expectation(
        resize_pixels(64, 96, Image.BICUBIC)[4:60, 20:76], IMAGENET_STATISTICS
    ),
    "config_dpt": make_tensor_expectation(
        resize_pixels(56, 84, Image.BICUBIC), INCEPTION_STATISTICS
    ),
    "config_detr": make_tensor_expectation(
        resize_pixels(48, 72), IMAGENET_STATISTICS, pixel_mask=np.ones((1, 48, 72), np.int64)
    ),
    "config_sam": make_pixel_expectation(
        np.pad(
            normalize_pixels(resize_pixels(48, 72), IMAGENET_STATISTICS), [(0, 0), (0, 24), (0, 0)]
        ),
        NORMALIZED_TOLERANCE,
        original_sizes=np.int64([[96, 144]]),
        reshaped_input_sizes=np.int64([[48, 72]]),
    ),
    "config_qwen2_vl": Case(
        {
            "pixel_values": split_patches(
                normalize_pixels(resize_pixels(56, 84, Image.BICUBIC), CLIP_STATISTICS)
            ),
            "image_grid_thw": np.int64([[1, 4, 6]]),
        },
        NORMALIZED_TOLERANCE,
    ),
}
