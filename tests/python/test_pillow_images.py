"""Pillow images of every mode. Pillow computes the expected pixels."""

import io

import numpy as np
import pytest
from dvpp_engine import InvalidError, Processor, Recipe, Session
from PIL import Image

from tests.support.graphs import make_noise, make_onnx_model

RGBA_IMAGE = Image.fromarray(make_noise(9, 14, 4))
RGB_IMAGE = RGBA_IMAGE.convert("RGB")
GRAY16_PIXELS = np.uint16([[2570, 16448, 32896, 65535, 255, 256]] * 5)


def create_processor(input_format="rgb", **options):
    return Processor(Recipe(input_format, layout="nhwc"), **options)


def process_image(image, input_format="rgb", **options):
    return create_processor(input_format, **options)(image)["pixel_values"][0]


def encode_image(image, file_format="PNG", **options):
    image.save(file := io.BytesIO(), file_format, **options)
    return file.getvalue()


def composite_over_background(image, background):
    canvas = Image.new("RGBA", image.size, background)
    return np.asarray(Image.alpha_composite(canvas, image.convert("RGBA")))[..., :3]


def add_transparency(image, transparency):
    image = image.copy()
    image.info["transparency"] = transparency
    return image


def make_palette_alpha_image():
    image = RGB_IMAGE.quantize(8).convert("PA")
    image.putalpha(RGBA_IMAGE.getchannel("A"))
    return image


TRANSPARENT_IMAGES = {
    "RGBA": RGBA_IMAGE,
    "LA": RGBA_IMAGE.convert("LA"),
    "PA": make_palette_alpha_image(),
    "P with an RGBA palette": RGBA_IMAGE.quantize(8),
    "P with a transparent index": add_transparency(RGB_IMAGE.quantize(8), 3),
    "P with an alpha table": add_transparency(RGB_IMAGE.quantize(8), bytes([0, 80, 160])),
    "RGB with a color key": add_transparency(RGB_IMAGE, RGB_IMAGE.getpixel((2, 3))),
    "L with a color key": add_transparency(
        RGB_IMAGE.convert("L"), RGB_IMAGE.convert("L").getpixel((2, 3))
    ),
    "1 with a color key": add_transparency(RGB_IMAGE.convert("1"), 0),
}


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBX", "CMYK", "YCbCr", "HSV", "LAB"])
def test_an_opaque_mode_is_converted_to_rgb(mode):
    image = RGB_IMAGE.convert(mode)
    session = Session(make_onnx_model("(uint8[H, W, 3] x) => (y)", "y = Identity(x)"))
    np.testing.assert_array_equal(session.run(image)[0], image.convert("RGB"))
    np.testing.assert_array_equal(process_image(image), image.convert("RGB"))


@pytest.mark.parametrize("image", TRANSPARENT_IMAGES.values(), ids=TRANSPARENT_IMAGES)
def test_transparency_is_composited_over_the_background(image):
    np.testing.assert_array_equal(process_image(image), composite_over_background(image, "white"))
    actual = process_image(image, background=(10, 20, 30))
    np.testing.assert_array_equal(actual, composite_over_background(image, (10, 20, 30)))
    expected = np.asarray(image.convert("RGBA"))[..., :3]
    np.testing.assert_array_equal(process_image(image, background="none"), expected)


@pytest.mark.parametrize(("mode", "straight_mode"), [("RGBa", "RGBA"), ("La", "LA")])
def test_premultiplied_alpha_is_composited(mode, straight_mode):
    image = RGBA_IMAGE.convert(straight_mode).convert(mode)
    expected = composite_over_background(image.convert(straight_mode), "white")
    np.testing.assert_array_equal(process_image(image), expected)


@pytest.mark.parametrize(
    ("mode", "byte_order"), [("I;16", "<"), ("I;16L", "<"), ("I;16B", ">"), ("I;16N", "=")]
)
def test_16_bit_gray_is_reduced_to_its_high_byte(mode, byte_order):
    image = Image.frombytes(mode, (6, 5), GRAY16_PIXELS.astype(f"{byte_order}u2").tobytes())
    assert process_image(image)[0, :, 0].tolist() == [10, 64, 128, 255, 0, 1]
    keyed_image = add_transparency(image, 255)
    assert process_image(keyed_image)[0, :, 0].tolist() == [10, 64, 128, 255, 255, 1]


@pytest.mark.parametrize("mode", ["I", "F"])
def test_a_mode_with_an_unknown_range_is_an_error(mode):
    with pytest.raises(InvalidError, match=f"item 0: input 'image': .* mode {mode}, whose value"):
        process_image(RGB_IMAGE.convert(mode))


@pytest.mark.parametrize(
    "file",
    [
        pytest.param(encode_image(RGBA_IMAGE), id="RGBA"),
        pytest.param(encode_image(RGBA_IMAGE.convert("LA")), id="LA"),
        pytest.param(encode_image(RGB_IMAGE.quantize(8), "GIF", transparency=2), id="GIF"),
        pytest.param(encode_image(Image.fromarray(GRAY16_PIXELS)), id="I;16"),
        pytest.param(
            encode_image(Image.frombytes("CMYK", (14, 9), RGBA_IMAGE.tobytes()), "TIFF"), id="CMYK"
        ),
    ],
)
@pytest.mark.parametrize("signature", ["uint8[H, W, 3]", "float[1, 3, H, W]", "uint8[H, W]"])
def test_a_pillow_image_is_interpreted_as_its_file(file, signature):
    model = make_onnx_model(f"({signature} x) => (y)", "y = Identity(x)")
    session = Session(model, channel_order="bgr", float_range=255)
    actual = session.run(Image.open(io.BytesIO(file)))[0]
    np.testing.assert_array_equal(actual, session.run(file)[0], strict=True)


def test_channel_order_applies_to_a_pillow_image():
    actual = process_image(RGB_IMAGE, channel_order="bgr")
    np.testing.assert_array_equal(actual, np.asarray(RGB_IMAGE)[..., ::-1])


def test_the_exif_orientation_of_a_pillow_image_is_not_applied():
    exif = Image.Exif()
    exif[0x0112] = 6
    image = Image.open(io.BytesIO(encode_image(RGB_IMAGE, exif=exif)))
    np.testing.assert_array_equal(process_image(image), RGB_IMAGE)


def test_a_truncated_pillow_image_is_an_item_error():
    truncated_image = Image.open(io.BytesIO(encode_image(RGB_IMAGE)[:200]))
    with pytest.raises(InvalidError, match=r"item 1: input 'image': .*truncated") as exception_info:
        create_processor()([RGB_IMAGE, truncated_image])
    assert exception_info.value.item_index == 1


@pytest.mark.parametrize(
    ("mode", "dtype", "max_label"),
    [
        ("L", "u1", 200),
        ("P", "u1", 3),
        ("I;16", "<u2", 60000),
        ("I;16B", ">u2", 300),
        ("I", "i4", 70000),
    ],
)
def test_labels_are_the_indices(mode, dtype, max_label):
    labels = np.linspace(0, max_label, 30).astype(dtype).reshape(5, 6)
    image = Image.frombytes(mode, (6, 5), labels.tobytes())
    image.info["transparency"] = 0
    np.testing.assert_array_equal(process_image(image, "labels")[..., 0], labels)
    np.testing.assert_array_equal(process_image(labels, "labels")[..., 0], labels)


def test_bilevel_labels_are_zero_and_one():
    image = RGB_IMAGE.convert("1")
    expected = np.asarray(image.convert("L")) // 255
    np.testing.assert_array_equal(process_image(image, "labels")[..., 0], expected)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "LA", "CMYK", "F"])
def test_labels_reject_other_modes(mode):
    with pytest.raises(InvalidError, match=f"mode {mode}, but labels need mode 1, L, P"):
        process_image(RGB_IMAGE.convert(mode), "labels")


def test_an_rgba_recipe_composites_the_fourth_channel_of_an_array():
    array = np.asarray(RGBA_IMAGE)
    for view in (array, array.transpose(2, 0, 1)):
        np.testing.assert_array_equal(
            process_image(view, "rgba"), composite_over_background(RGBA_IMAGE, "white")
        )
        np.testing.assert_array_equal(process_image(view, "rgb"), RGB_IMAGE)
    np.testing.assert_array_equal(process_image(array[..., :3], "rgba"), RGB_IMAGE)
