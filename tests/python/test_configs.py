import json
import pickle
import subprocess

import dvpp_engine
import dvpp_pb2
import numpy as np
import onnx
import onnxruntime
import pytest
from dvpp_engine import InvalidError, Recipe, UnsupportedError, from_pretrained
from PIL import Image

from tests.python import configs
from tests.python.configs import (
    CONFIG_CASES,
    IMAGE_SIZES,
    compute_max_error,
    make_timm_config,
    make_transformers_config,
)
from tests.python.recipes import ROCKET_PATH, make_photo
from tests.python.test_session import DlpackArray, encode_png
from tests.support import plugin
from tests.support.graphs import list_segment_backends, make_noise

VIT_CONFIG = make_transformers_config("ViT", size=32)
TOLERANCE = 1.001


def write_configs(directory, **files):
    for name, content in files.items():
        (directory / f"{name}.json").write_text(json.dumps(content))
    return directory


@pytest.mark.parametrize("name", CONFIG_CASES)
def test_config_matches_its_processor(name):
    config, oracle = CONFIG_CASES[name]
    processor = from_pretrained(config)
    for size in IMAGE_SIZES:
        image = make_photo(*size)
        assert compute_max_error(processor(image), oracle(image), processor.recipe) < TOLERANCE, (
            size
        )


@pytest.mark.parametrize("name", CONFIG_CASES)
def test_config_runs_as_one_fused_pass(name):
    processor = from_pretrained(CONFIG_CASES[name][0])
    processor(make_photo(333, 501))
    report = processor.session.explain()
    step_nodes = [
        node
        for node in report["nodes"]
        if node["name"].split("/")[0] in ("resize", "center_crop", "normalize")
        and node["segment"] is not None
    ]
    assert len({node["segment"] for node in step_nodes}) == 1
    assert all(node.get("runs", {}).keys() <= {"fused"} for node in step_nodes)
    assert any("runs" in node for node in step_nodes)
    assert report["notes"] == []
    # These configs add patches or masks.
    if not any(class_name in name for class_name in ("qwen", "detr")):
        assert list_segment_backends(report) == ["fused"]


@pytest.mark.parametrize("name", CONFIG_CASES)
def test_exported_config_runs_without_the_plugin(name):
    config, oracle = CONFIG_CASES[name]
    recipe = Recipe.load(config)
    if config.get("resample") in (configs.LANCZOS, configs.BOX, configs.HAMMING):
        with pytest.raises(UnsupportedError, match=r"step 0 \(resize\): .* no form in ONNX"):
            recipe.to_onnx()
        return
    model = recipe.to_onnx()
    onnx.checker.check_model(model, full_check=True)
    ort_session, engine_session = onnxruntime.InferenceSession(model), dvpp_engine.Session(model)
    for image in (make_photo(333, 501), make_photo(640, 427)):
        for outputs in (ort_session.run(None, {"image": image}), engine_session.run(image)):
            actual = dict(zip(engine_session.output_names, outputs, strict=True))
            assert compute_max_error(actual, oracle(image), recipe) < TOLERANCE


SIZE_RULE_CASES = [
    ({"shortest": 256}, lambda input_shape: configs.scale_shortest_edge(input_shape, 256)),
    (
        {"shortest": 800, "longest": 1333},
        lambda input_shape: configs.scale_shortest_edge_with_limit(input_shape, 800, 1333),
    ),
    ({"longest": 1024}, lambda input_shape: configs.scale_longest_edge(input_shape, 1024)),
    (
        {"size": (200, 300), "fit": "inside_floor"},
        lambda input_shape: configs.scale_shape_inside(input_shape, (200, 300)),
    ),
    (
        {"size": (224, 224), "fit": "inside"},
        lambda input_shape: configs.scale_shape_to_fit(input_shape, (224, 224), max),
    ),
    (
        {"size": (292, 219), "fit": "cover"},
        lambda input_shape: configs.scale_shape_to_fit(input_shape, (292, 219), min),
    ),
    (
        {"size": 518, "fit": "closest", "multiple": 14},
        lambda input_shape: configs.scale_shape_to_multiple(input_shape, (518, 518), 14),
    ),
    (
        {"pixels": (3136, 802816), "multiple": 28},
        lambda input_shape: configs.scale_shape_to_area(input_shape, 3136, 802816, 28),
    ),
    (
        {"pixels": (10**9, 10**9), "multiple": 2},
        lambda input_shape: configs.scale_shape_to_area(input_shape, 10**9, 10**9, 2),
    ),
]


@pytest.mark.parametrize(("arguments", "rule"), SIZE_RULE_CASES)
def test_size_rounding_matches_the_libraries(arguments, rule):
    """Squares and simple ratios produce rounding ties."""
    recipe = Recipe("gray").resize(**arguments).output_size("size")
    random_sizes = np.random.default_rng(0).integers(30, 3000, (1000, 2)).tolist()
    tie_sizes = [(n * a, n * b) for n in range(1, 1500) for a, b in [(1, 1), (4, 1), (2, 3)]]
    sizes = [*random_sizes, *tie_sizes, (800, 1333), (750, 1334), (1333, 800)]
    message = dvpp_pb2.Graph.FromString(plugin.to_graph(recipe.to_json().encode()))
    message.outputs.remove("pixel_values")
    plan = plugin.Plan(message)
    for size in sizes:
        (shape,) = plan.run(np.broadcast_to(np.uint8(0), (*size, 1)))
        assert shape.tolist() == [rule(size)], size


def test_integer_size_is_a_square_for_vit_and_the_shortest_edge_for_clip():
    image = make_noise(100, 250, 3)
    assert from_pretrained(make_transformers_config("ViT", size=224))(image)[
        "pixel_values"
    ].shape == (1, 3, 224, 224)
    clip_processor = from_pretrained(
        make_transformers_config("CLIP", size=224, do_center_crop=False)
    )
    assert clip_processor(image)["pixel_values"].shape == (1, 3, 224, 560)


def test_each_class_has_its_join_mode():
    images = [make_photo(60, 90), make_photo(90, 70)]
    detr_processor = from_pretrained(make_transformers_config("Detr", size=40, max_size=100))
    batch = detr_processor(images)
    assert batch["pixel_mask"].shape == (2, 51, 60)
    for i, image in enumerate(images):
        actual = {name: array[i : i + 1] for name, array in batch.items()}
        assert (
            compute_max_error(
                actual, configs.make_detr_oracle(40, 100, (51, 60))(image), detr_processor.recipe
            )
            < TOLERANCE
        )

    qwen_processor = from_pretrained(make_transformers_config("Qwen2VL"))
    per_image_outputs = [configs.make_qwen_oracle(3136, 1003520)(image) for image in images]
    expected = {
        name: np.concatenate([outputs[name] for outputs in per_image_outputs])
        for name in per_image_outputs[0]
    }
    assert compute_max_error(qwen_processor(images), expected, qwen_processor.recipe) < TOLERANCE

    depth_processor = from_pretrained(CONFIG_CASES["depth anything"][0])
    with pytest.raises(InvalidError, match="item 1: output 'pixel_values' is"):
        depth_processor(images)
    assert [outputs["pixel_values"].shape[2:] for outputs in depth_processor.each(images)] == [
        (350, 518),
        (518, 406),
    ]


def test_qwen_patches_stay_uint8_without_rescaling_and_normalizing():
    image = make_noise(56, 56, 3)
    config = make_transformers_config("Qwen2VL", do_rescale=False, do_normalize=False)
    first_patch = image[:14, :14].transpose(2, 0, 1).repeat(2, 0).ravel()
    patches = from_pretrained(config)(image)["pixel_values"]
    np.testing.assert_array_equal(patches[0], first_patch, strict=True)


def test_every_image_type_gives_the_same_result(tmp_path):
    processor, image = (
        pickle.loads(pickle.dumps(from_pretrained(VIT_CONFIG))),
        make_noise(40, 50, 3),
    )
    (path := tmp_path / "image.png").write_bytes(encode_png(image))
    planes, rgba = (
        image.transpose(2, 0, 1).copy(),
        np.dstack([image, np.full((40, 50), 255, np.uint8)]),
    )
    color_inputs = [
        image,
        path,
        str(path),
        encode_png(image),
        planes,
        DlpackArray(planes),
        rgba,
        Image.fromarray(rgba),
    ]
    gray_inputs = [image[..., 0], image[..., :1], planes[:1], Image.fromarray(image[..., 0])]
    oracle = configs.make_stretch_oracle((32, 32), configs.BILINEAR, configs.INCEPTION_STATISTICS)
    for image_inputs, pixels in [(color_inputs, image), (gray_inputs, image[..., [0, 0, 0]])]:
        expected = oracle(pixels)
        for image_input in image_inputs:
            assert compute_max_error(processor(image_input), expected, processor.recipe) < TOLERANCE
        expected["pixel_values"] = expected["pixel_values"].repeat(len(image_inputs), 0)
        assert compute_max_error(processor(image_inputs), expected, processor.recipe) < TOLERANCE
    for batch_input in (np.stack([image] * 3), np.array([str(path)] * 3), tmp_path.glob("*.png")):
        assert len(processor(batch_input)["pixel_values"]) == (
            3 if isinstance(batch_input, np.ndarray) else 1
        )
    with pytest.raises(InvalidError, match=r"item 1: input 'image': is float64 \[40, 50, 3\]"):
        processor([image, image / 255])


def test_config_is_found_in_every_directory_layout(tmp_path):
    unnamed_config = {"size": 32, "_valid_processor_keys": ["size"], "processor_class": "Any"}
    network_config = {"architectures": ["ViTModel"], "model_type": "vit"}
    directory_layouts = [
        {"preprocessor_config": VIT_CONFIG, "processor_config": {"processor_class": "Any"}},
        {
            "preprocessor_config": make_transformers_config("CLIP"),
            "processor_config": {"image_processor": VIT_CONFIG},
        },
        {"preprocessor_config": unnamed_config, "config": network_config},
        {"preprocessor_config": {"size": "32", "image_processor_type": " vitimageprocessorFast"}},
        {"preprocessor_config": {"size": 32.0, "feature_extractor_type": "ViTFeatureExtractor"}},
    ]
    expected = Recipe.load(VIT_CONFIG).to_dict()
    for i, files in enumerate(directory_layouts):
        (directory := tmp_path / str(i)).mkdir()
        assert Recipe.load(write_configs(directory, **files)).to_dict() == expected, i
    assert Recipe.load(tmp_path / "2/preprocessor_config.json").to_dict() == expected
    (bom_config_path := tmp_path / "any name").write_text(
        json.dumps(VIT_CONFIG, indent=1), "utf-8-sig", newline="\r\n"
    )
    assert Recipe.load(bom_config_path).to_dict() == expected
    with pytest.raises(InvalidError, match=r"config of a network; .* preprocessor_config\.json"):
        Recipe.load(tmp_path / "2/config.json")
    with pytest.raises(OSError, match=r"is a directory with no preprocessor_config\.json"):
        Recipe.load(tmp_path)
    with pytest.raises(
        OSError, match=r"no directory or file microsoft/resnet-50\. .*snapshot_download"
    ):
        from_pretrained("microsoft/resnet-50")


def test_timm_config_is_read_in_every_format(tmp_path):
    inner_config = {"input_size": [1, 64, 64], "mean": [0.5], "std": [0.25], "crop_pct": 1}
    overridden_config = {**inner_config, "input_size": [3, 8, 8], "fixed_input_size": True}
    image = make_noise(64, 64)
    for config in [
        inner_config,
        {"architecture": "any", "num_classes": 2, **inner_config},
        write_configs(tmp_path, config={"architecture": "any", "pretrained_cfg": inner_config}),
        {"pretrained_cfg": overridden_config, "model_args": {"in_chans": 1, "img_size": 64}},
    ]:
        actual = from_pretrained(config)(encode_png(image))["pixel_values"]
        np.testing.assert_allclose(actual, (image[None, None] / 255 - 0.5) / 0.25, atol=1e-5)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (
            make_transformers_config("MobileViT"),
            "image_processor_type is 'MobileViTImageProcessor', needs one of ViTI",
        ),
        ({"size": 224}, "names no class.* needs the key image_processor_type"),
        ({"model_type": "beit"}, "model_type 'beit' is not known"),
        (
            make_transformers_config("ViT", do_normalise=False),
            "'do_normalise' is unknown.* nearest is do_normalize",
        ),
        (make_transformers_config("ViT", crop_pct=0.9), "'crop_pct' is unknown here"),
        (
            make_transformers_config("ViT", auto_map={"AutoImageProcessor": "custom.Code"}),
            "'auto_map' is unknown",
        ),
        (
            make_transformers_config("ViT", do_flip_channel_order=True),
            "do_flip_channel_order is true",
        ),
        (make_transformers_config("Detr", do_center_crop=True), "do_center_crop is true"),
        (make_transformers_config("ViT", do_center_crop=True), "needs the key crop_size"),
        (
            make_transformers_config("ViT", size={"height": 5}),
            r'size is \{"height":5\}, needs height and width',
        ),
        (make_transformers_config("ViT", size=0), "size: is 0, needs 1 or more"),
        (make_transformers_config("ViT", size=[1, 2, 3]), "size: has 3 values"),
        (make_transformers_config("ViT", resample=6), "resample is 6, needs 0 to 5"),
        (
            make_transformers_config("ViT", image_mean=[0.5, 0.5]),
            "mean has 2 values, needs 1 or one for each of 3",
        ),
        (make_transformers_config("ViT", image_std=0), "std contains 0"),
        (make_transformers_config("ViT", do_resize="maybe"), "do_resize: .*maybe"),
        (make_transformers_config("ConvNext", size=[224, 224]), "needs shortest_edge"),
        (make_transformers_config("Qwen2VL", size=224), "needs longest_edge"),
        (
            make_timm_config(interpolation="random"),
            "interpolation is 'random', needs one of bicubic",
        ),
        (make_timm_config(crop_border_pixels=2), "'crop_border_pixels' is unknown"),
        (make_timm_config(crop_pct=1e-30), "crop_pct is 1e-30"),
        (make_timm_config(input_size=[4, 8, 8]), "4 channels, needs 1 or 3"),
    ],
)
def test_error_for_an_invalid_config_names_the_file(tmp_path, config, message):
    with pytest.raises(dvpp_engine.Error, match=rf"config\.json: .*{message}"):
        from_pretrained(write_configs(tmp_path, config=config) / "config.json")


def test_command_accepts_a_model_directory(tmp_path):
    config, oracle = CONFIG_CASES["microsoft/resnet-50"]
    command = [
        plugin.BUILD_DIRECTORY / "bin/dvpp",
        "run",
        write_configs(tmp_path, preprocessor_config=config),
        ROCKET_PATH,
    ]
    subprocess.run([*command, "--out", tmp_path], check=True)
    actual = {"pixel_values": np.load(tmp_path / "rocket.pixel_values.npy")}
    expected = oracle(np.asarray(Image.open(ROCKET_PATH)))
    assert compute_max_error(actual, expected, Recipe.load(config)) < TOLERANCE
