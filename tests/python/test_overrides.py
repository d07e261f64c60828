"""Tests of the keyword arguments of from_pretrained, which override config keys."""

import json

import numpy as np
import pytest
from dvpp_engine import InvalidError, LimitError, Processor, Recipe, from_pretrained
from PIL import Image

from tests.python import configs
from tests.python.configs import compute_max_error, make_timm_config, make_transformers_config
from tests.python.recipes import ROCKET_PATH, make_photo

QWEN_CONFIG = make_transformers_config("Qwen2VL")
VIT_CONFIG = make_transformers_config("ViT", size=32)


@pytest.mark.parametrize("config", [QWEN_CONFIG, {**QWEN_CONFIG, "max_pixels": 12845056}])
def test_max_pixels_overrides_a_qwen_config(tmp_path, config):
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(config))
    image = Image.new("RGB", (1000, 1000))
    image.save(path := tmp_path / "image.png")
    for source in (config, tmp_path):
        grids = from_pretrained(source, max_pixels=200000)([image, path])["image_grid_thw"]
        assert grids.tolist() == [[1, 30, 30]] * 2
    assert "max_pixels" not in QWEN_CONFIG


@pytest.mark.parametrize(
    ("config", "overrides", "oracle"),
    [
        (QWEN_CONFIG, {"min_pixels": 50176}, configs.make_qwen_oracle(50176, 1003520)),
        (
            {"image_processor": VIT_CONFIG},
            {"size": (20, np.int64(30)), "resample": Image.BICUBIC},
            configs.make_stretch_oracle((20, 30), configs.BICUBIC, configs.INCEPTION_STATISTICS),
        ),
        (
            {**VIT_CONFIG, "do_center_crop": True},  # This config is invalid without a crop_size.
            {"do_resize": False, "crop_size": (60, 90), "image_mean": 0.25},
            configs.make_stretch_oracle((60, 90), configs.BILINEAR, (0.25, 0.5)),
        ),
        (
            {**make_timm_config(fixed_input_size=True), "model_args": {"img_size": 64}},
            {"input_size": (3, 20, 30), "crop_pct": 1, "crop_mode": "squash"},
            configs.make_stretch_oracle((20, 30), configs.BICUBIC, configs.IMAGENET_STATISTICS),
        ),
    ],
)
def test_keywords_override_the_config(config, overrides, oracle):
    processor, image = from_pretrained(config, **overrides), make_photo(60, 90)
    assert compute_max_error(processor(image), oracle(image), processor.recipe) < 1.001


def test_other_keywords_are_engine_options():
    with pytest.raises(LimitError, match="max_pixels"):
        from_pretrained(VIT_CONFIG, size=8, max_pixels=1000)(ROCKET_PATH)
    with pytest.raises(LimitError, match="max_pixels"):
        Processor(Recipe.load(QWEN_CONFIG), max_pixels=1000)(ROCKET_PATH)
    with pytest.raises(InvalidError, match="device"):
        from_pretrained(VIT_CONFIG, device="cuda")


@pytest.mark.parametrize("keyword", ["do_resise", "crop_pct", "min_pixels", "mask_size"])
def test_keyword_that_the_class_does_not_accept_is_an_error(keyword):
    with pytest.raises(InvalidError, match=keyword):
        from_pretrained(VIT_CONFIG, **{keyword: 1})


def test_invalid_override_is_an_error():
    with pytest.raises(InvalidError, match="size: is 0, needs 1 or more"):
        from_pretrained(VIT_CONFIG, size=0)
