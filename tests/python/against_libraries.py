"""Compares from_pretrained with transformers and timm, and classifies photographs with both.

    python -m tests.python.against_libraries PHOTO...

It needs torch, torchvision, transformers, timm and Pillow 12. It downloads five configs and two
networks.
"""

import sys

import dvpp_engine
import numpy as np
import timm
import torch
import transformers
from huggingface_hub import snapshot_download
from PIL import Image, ImageOps

from tests.python.configs import BOX, CONFIG_CASES, HAMMING, IMAGE_SIZES, compute_max_error


def make_timm_processor(config):
    transform = timm.data.create_transform(**timm.data.resolve_data_config(pretrained_cfg=config))
    return lambda images: {"pixel_values": np.stack([transform(image) for image in images])}


def load_processors(name):
    """Returns the engine's and the library's processor. A Hub `name` uses its published config."""
    if "/" in name:
        config = snapshot_download(name, allow_patterns=["*config.json"])
    else:
        config = CONFIG_CASES[name][0]
    processor = dvpp_engine.from_pretrained(config)
    if name.startswith("timm/"):
        return processor, make_timm_processor(timm.models.load_model_config_from_hf(name)[0])
    if name.startswith("timm"):
        return processor, make_timm_processor(config["pretrained_cfg"])
    if "/" in name:
        reference_processor = transformers.AutoImageProcessor.from_pretrained(config)
    else:
        # The default backend supports neither the BOX nor the HAMMING filter.
        class_suffix = "Pil" if config.get("resample") in (BOX, HAMMING) else ""
        reference_processor = getattr(
            transformers, config["image_processor_type"] + class_suffix
        ).from_dict(config)
    return processor, lambda images: {
        key: np.asarray(value)
        for key, value in reference_processor(images, return_tensors="pt").items()
    }


def tile_to_size(photo, height, width):
    pixels = np.asarray(photo)
    tiled_pixels = np.pad(pixels, [(0, height), (0, width), (0, 0)], "symmetric")
    return Image.fromarray(tiled_pixels[:height, :width])


def main(paths):
    photos = [ImageOps.exif_transpose(Image.open(path)).convert("RGB") for path in paths]
    images = [tile_to_size(photos[i % len(photos)], *size) for i, size in enumerate(IMAGE_SIZES)]
    has_passed = True
    for name in CONFIG_CASES:
        processor, reference_processor = load_processors(name)
        max_errors = [
            compute_max_error(processor([image]), reference_processor([image]), processor.recipe)
            for image in images
        ]
        # These configs cannot stack a batch, because their output sizes vary.
        if not name.startswith(("depth", "dpt, padded", "vit, within")):
            max_errors.append(
                compute_max_error(processor(images), reference_processor(images), processor.recipe)
            )
        print(f"{name:30} max error {max(max_errors):.3f}")
        has_passed &= max(max_errors) < 1.001

    resnet50 = transformers.AutoModelForImageClassification.from_pretrained("microsoft/resnet-50")
    networks = {
        "microsoft/resnet-50": lambda batch: resnet50(batch).logits,
        "timm/resnet18.a1_in1k": timm.create_model("resnet18.a1_in1k", pretrained=True).eval(),
    }
    for name, network in networks.items():
        processor, reference_processor = load_processors(name)
        with torch.no_grad():
            actual_top1, expected_top1 = (
                network(torch.from_numpy(batch["pixel_values"])).argmax(1).tolist()
                for batch in (processor(paths), reference_processor(photos))
            )
        print(f"{name}: top-1 is {actual_top1} with dvpp_engine, {expected_top1} with the library")
        has_passed &= actual_top1 == expected_top1
    return 0 if has_passed else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or ["examples/rocket.jpg"]))
