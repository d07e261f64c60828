"""Configs of every class, each with a Pillow and NumPy oracle of its processor.

against_libraries.py compares the same configs with transformers and timm themselves.
"""

import functools
import math

import numpy as np
from PIL import Image

from tests.support import pillow

IMAGE_SIZES = [(480, 640), (640, 427), (1080, 1920), (224, 224), (100, 250), (333, 501), (61, 37)]
IMAGENET_STATISTICS = ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
OPENAI_STATISTICS = ([0.48145466, 0.4578275, 0.40821073], [0.26862954, 0.26130258, 0.27577711])
INCEPTION_STATISTICS = ([0.5] * 3, [0.5] * 3)
NEAREST, LANCZOS, BILINEAR, BICUBIC, BOX, HAMMING = range(6)


def resize_image(image, size, resample):
    return np.asarray(pillow.resize_width_first(Image.fromarray(image), size[::-1], resample))


def resize_nearest_exact(image, size):
    """Emulates torchvision's NEAREST_EXACT (ATen's nearest_neighbor_exact_compute_source_index)."""
    for axis, length in enumerate(size):
        scale = np.float32(image.shape[axis]) / np.float32(length)
        positions = np.float32((np.arange(length) + 0.5) * float(scale))
        image = image.take(positions.astype(int), axis, mode="clip")
    return image


def extract_region(image, top, left, height, width, fill=0):
    canvas = np.empty((height, width, image.shape[2]), image.dtype)
    canvas[:] = fill
    region = image[max(top, 0) : top + height, max(left, 0) : left + width]
    canvas[max(-top, 0) :, max(-left, 0) :][: region.shape[0], : region.shape[1]] = region
    return canvas


def crop_transformers_center(image, height, width):
    """TorchvisionBackend.center_crop pads a smaller image, with the odd pixel last, then crops."""
    pad_lengths = max(height - image.shape[0], 0), max(width - image.shape[1], 0)
    image = np.pad(
        image, [*((pad_length // 2, (pad_length + 1) // 2) for pad_length in pad_lengths), (0, 0)]
    )
    top, left = int((image.shape[0] - height) / 2), int((image.shape[1] - width) / 2)
    return image[top : top + height, left : left + width]


def crop_torchvision_center(image, height, width, fill=0):
    margins = image.shape[0] - height, image.shape[1] - width
    top, left = (round(margin / 2) if margin >= 0 else -(-margin // 2) for margin in margins)
    return extract_region(image, top, left, height, width, fill)


def scale_shortest_edge(shape, size):
    return [int(size * length / min(shape)) for length in shape]


def scale_shortest_edge_with_limit(shape, size, max_size):
    short_side, long_side = min(shape), max(shape)
    unrounded_size = (
        max_size * short_side / long_side if long_side / short_side * size > max_size else size
    )
    if round(unrounded_size) == short_side:
        return list(shape)
    return [
        round(unrounded_size) if length == short_side else int(unrounded_size * length / short_side)
        for length in shape
    ]


def scale_longest_edge(shape, size):
    return [int(length * (size / max(shape)) + 0.5) for length in shape]


def scale_shape_inside(shape, size):
    return [int(length * min(size[0] / shape[0], size[1] / shape[1])) for length in shape]


def scale_shape_to_fit(shape, size, select_ratio):
    return [
        round(length / select_ratio(shape[0] / size[0], shape[1] / size[1])) for length in shape
    ]


def scale_shape_to_multiple(shape, size, multiple):
    scale = min(size[0] / shape[0], size[1] / shape[1], key=lambda scale: abs(1 - scale))
    return [round(scale * length / multiple) * multiple for length in shape]


def scale_shape_to_area(shape, min_area, max_area, multiple):
    rounded_shape = [round(length / multiple) * multiple for length in shape]
    if math.prod(rounded_shape) > max_area:
        scale = math.sqrt(math.prod(shape) / max_area)
        return [max(math.floor(length / scale / multiple), 1) * multiple for length in shape]
    if math.prod(rounded_shape) < min_area:
        scale = math.sqrt(min_area / math.prod(shape))
        return [math.ceil(length * scale / multiple) * multiple for length in shape]
    return rounded_shape


def normalize_image(image, statistics):
    return (image / 255 - statistics[0]) / statistics[1]


def make_outputs(image, **other_outputs):
    return {"pixel_values": np.float32(image.transpose(2, 0, 1)[None]), **other_outputs}


def make_stretch_oracle(size, resample, statistics):
    return lambda x: make_outputs(normalize_image(resize_image(x, size, resample), statistics))


def make_crop_oracle(compute_size, resample, crop, size, statistics):
    return lambda x: make_outputs(
        normalize_image(
            crop(resize_image(x, compute_size(x.shape[:2]), resample), *size), statistics
        )
    )


def make_classifier_oracle(shortest_edge, crop_size, statistics, crop=crop_transformers_center):
    compute_size = functools.partial(scale_shortest_edge, size=shortest_edge)
    return make_crop_oracle(compute_size, BICUBIC, crop, crop_size, statistics)


def make_detr_oracle(size, max_size, pad_size=None):
    def compute_expected_outputs(x):
        y = normalize_image(
            resize_image(x, scale_shortest_edge_with_limit(x.shape[:2], size, max_size), BILINEAR),
            IMAGENET_STATISTICS,
        )
        region = (0, 0, *(pad_size or y.shape[:2]))
        mask = extract_region(np.ones((*y.shape[:2], 1), np.int64), *region)
        return make_outputs(extract_region(y, *region), pixel_mask=mask.transpose(2, 0, 1))

    return compute_expected_outputs


def compute_sam_outputs(x):
    shape = scale_longest_edge(x.shape[:2], 1024)
    y = extract_region(
        normalize_image(resize_image(x, shape, BILINEAR), IMAGENET_STATISTICS), 0, 0, 1024, 1024
    )
    return make_outputs(
        y, original_sizes=np.int64([x.shape[:2]]), reshaped_input_sizes=np.int64([shape])
    )


def compute_depth_anything_outputs(x):
    return make_outputs(
        normalize_image(
            resize_image(x, scale_shape_to_multiple(x.shape[:2], (518, 518), 14), BICUBIC),
            IMAGENET_STATISTICS,
        )
    )


def compute_padded_dpt_outputs(x):
    shape = [-(-length // 32) * 32 for length in x.shape[:2]]
    return make_outputs(crop_torchvision_center(normalize_image(x, INCEPTION_STATISTICS), *shape))


def make_qwen_oracle(min_area, max_area):
    def compute_expected_outputs(x):
        height, width = scale_shape_to_area(x.shape[:2], min_area, max_area, 28)
        y = normalize_image(resize_image(x, (height, width), BICUBIC), OPENAI_STATISTICS)
        patch_rows = [
            np.repeat(y[top + dy :, left + dx :][:14, :14].transpose(2, 0, 1), 2, 0).ravel()
            for top in range(0, height, 28)
            for left in range(0, width, 28)
            for dy in (0, 14)
            for dx in (0, 14)
        ]
        grid = np.int64([[1, height // 14, width // 14]])
        return {"pixel_values": np.float32(patch_rows), "image_grid_thw": grid}

    return compute_expected_outputs


def make_transformers_config(class_name, statistics=None, **config_entries):
    statistics_keys = (
        {"image_mean": statistics[0], "image_std": statistics[1]} if statistics else {}
    )
    return {
        "image_processor_type": f"{class_name}ImageProcessor",
        **statistics_keys,
        **config_entries,
    }


def make_timm_config(**config_entries):
    return {
        "architecture": "resnet18",
        "pretrained_cfg": {"input_size": [3, 224, 224], **config_entries},
    }


def make_square_size(length):
    return {"height": length, "width": length}


# Each entry is a config and its oracle.
# The first five entries have the pixel-affecting keys of those models' published configs.
CONFIG_CASES = {
    "microsoft/resnet-50": (
        {
            "feature_extractor_type": "ConvNextFeatureExtractor",
            **{"crop_pct": 0.875, "resample": 3, "size": 224},
            **{"image_mean": IMAGENET_STATISTICS[0], "image_std": IMAGENET_STATISTICS[1]},
        },
        make_classifier_oracle(256, (224, 224), IMAGENET_STATISTICS),
    ),
    "google/vit-base-patch16-224": (
        make_transformers_config("ViT", INCEPTION_STATISTICS, size=224),
        make_stretch_oracle((224, 224), BILINEAR, INCEPTION_STATISTICS),
    ),
    "facebook/dinov2-small": (
        make_transformers_config(
            "Bit",
            IMAGENET_STATISTICS,
            size={"shortest_edge": 256},
            crop_size=make_square_size(224),
            resample=3,
        ),
        make_classifier_oracle(256, (224, 224), IMAGENET_STATISTICS),
    ),
    "facebook/detr-resnet-50": (
        make_transformers_config(
            "Detr", format="coco_detection", size={"shortest_edge": 800, "longest_edge": 1333}
        ),
        make_detr_oracle(800, 1333),
    ),
    "timm/resnet18.a1_in1k": (
        make_timm_config(
            interpolation="bicubic", crop_pct=0.95, crop_mode="center", test_crop_pct=1.0
        ),
        make_classifier_oracle(235, (224, 224), IMAGENET_STATISTICS, crop_torchvision_center),
    ),
    "siglip": (
        make_transformers_config("Siglip", size=make_square_size(256)),
        make_stretch_oracle((256, 256), BICUBIC, INCEPTION_STATISTICS),
    ),
    "clip": (
        make_transformers_config("CLIP", size=224, crop_size=224),
        make_classifier_oracle(224, (224, 224), OPENAI_STATISTICS),
    ),
    "sam": (make_transformers_config("Sam"), compute_sam_outputs),
    "depth anything": (
        make_transformers_config(
            "DPT",
            IMAGENET_STATISTICS,
            size=make_square_size(518),
            keep_aspect_ratio=True,
            ensure_multiple_of=14,
        ),
        compute_depth_anything_outputs,
    ),
    "qwen2-vl": (make_transformers_config("Qwen2VL"), make_qwen_oracle(3136, 1003520)),
    "qwen2-vl, legacy": (
        make_transformers_config("Qwen2VL", min_pixels=50176, max_pixels=200704),
        make_qwen_oracle(50176, 200704),
    ),
    "clip, padded by its crop": (
        make_transformers_config("CLIP", size=101, crop_size=[128, 150]),
        make_classifier_oracle(101, (128, 150), OPENAI_STATISTICS),
    ),
    "clip, odd padding": (
        make_transformers_config("CLIP", size=200, crop_size=225),
        make_classifier_oracle(200, (225, 225), OPENAI_STATISTICS),
    ),
    "dpt, cropped": (
        make_transformers_config("DPT", size=100, do_center_crop=True, crop_size=[51, 103]),
        make_crop_oracle(
            lambda _: (100, 100), BICUBIC, crop_transformers_center, (51, 103), INCEPTION_STATISTICS
        ),
    ),
    "vit, nearest": (
        make_transformers_config("ViT", size=[56, 224], resample=NEAREST),
        lambda x: make_outputs(
            normalize_image(resize_nearest_exact(x, (56, 224)), INCEPTION_STATISTICS)
        ),
    ),
    "timm, nearest": (
        make_timm_config(crop_mode="squash", crop_pct=1.0, interpolation="nearest"),
        make_stretch_oracle((224, 224), NEAREST, IMAGENET_STATISTICS),
    ),
    "clip, square": (
        make_transformers_config("CLIP", use_square_size=True),
        make_stretch_oracle((224, 224), BICUBIC, OPENAI_STATISTICS),
    ),
    "convnext, large": (
        make_transformers_config("ConvNext", size=384),
        make_stretch_oracle((384, 384), BICUBIC, INCEPTION_STATISTICS),
    ),
    "detr, legacy": (
        make_transformers_config("Detr", size=300, max_size=500, pad_size=make_square_size(512)),
        make_detr_oracle(300, 500, (512, 512)),
    ),
    "dpt, legacy": (
        make_transformers_config("DPT", size=384, resample=2),
        make_stretch_oracle((384, 384), BILINEAR, INCEPTION_STATISTICS),
    ),
    "dpt, padded": (
        make_transformers_config("DPT", do_resize=False, do_pad=True, size_divisor=32),
        compute_padded_dpt_outputs,
    ),
    "vit, within a size": (
        make_transformers_config("ViT", size={"max_height": 200, "max_width": 300}),
        lambda x: make_stretch_oracle(
            scale_shape_inside(x.shape[:2], (200, 300)), BILINEAR, INCEPTION_STATISTICS
        )(x),
    ),
    "vit, nulls and one mean": (
        make_transformers_config(
            "ViT", size=[96, 128], do_rescale=None, do_pad=None, image_mean=102, image_std=63.75
        ),
        make_stretch_oracle((96, 128), BILINEAR, (0.4, 0.25)),
    ),
    "timm, squash": (
        make_timm_config(crop_mode="squash", crop_pct=0.8, interpolation="bilinear"),
        make_crop_oracle(
            lambda _: (280, 280), BILINEAR, crop_torchvision_center, (224, 224), IMAGENET_STATISTICS
        ),
    ),
    "timm, border": (
        make_timm_config(crop_mode="border", crop_pct=1.0),
        make_crop_oracle(
            lambda input_shape: scale_shape_to_fit(input_shape, (224, 224), max),
            BICUBIC,
            lambda *args: crop_torchvision_center(*args, fill=[124, 116, 104]),
            (224, 224),
            IMAGENET_STATISTICS,
        ),
    ),
    "timm, not square": (
        make_timm_config(
            input_size=[3, 256, 192], mean=INCEPTION_STATISTICS[0], std=INCEPTION_STATISTICS[1]
        ),
        make_crop_oracle(
            lambda input_shape: scale_shape_to_fit(input_shape, (292, 219), min),
            BICUBIC,
            crop_torchvision_center,
            (256, 192),
            INCEPTION_STATISTICS,
        ),
    ),
    **{
        f"vit, resample {resample_code}": (
            make_transformers_config("ViT", size=[128, 256], resample=resample_code),
            make_stretch_oracle((128, 256), resample_code, INCEPTION_STATISTICS),
        )
        for resample_code in (LANCZOS, BOX, HAMMING)
    },
}


def compute_max_error(actual, expected, recipe):
    """Returns the largest difference in pixel_values, on the scale of 0 to 255.

    Asserts that the shapes, the dtypes and the other outputs are equal.
    """
    assert actual.keys() == expected.keys()
    for name, array in actual.items():
        assert (array.dtype, array.shape) == (expected[name].dtype, expected[name].shape), name
        assert name == "pixel_values" or np.array_equal(array, expected[name]), name
    (normalize_step,) = (
        normalize_step for normalize_step in recipe.to_dict()["steps"] if "std" in normalize_step
    )
    absolute_errors = abs(actual["pixel_values"] - expected["pixel_values"]).reshape(
        len(actual["pixel_values"]), 3, -1
    )
    return (
        absolute_errors.max(axis=(0, 2))
        * normalize_step["std"]
        / normalize_step.get("scale", 1 / 255)
    ).max()
