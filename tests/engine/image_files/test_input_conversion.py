"""How an image is converted to the type, layout and channels that a graph input declares."""

import numpy as np
import pytest
from dvpp_engine import InvalidError, Session
from PIL import Image

from tests.support.graphs import make_noise, make_onnx_model
from tests.support.image_files import composite_image, encode_image

RGBA_IMAGE = Image.fromarray(make_noise(5, 7, 4))


def run_identity(declared_type, image, **options):
    dtype = declared_type.partition("[")[0]
    model = make_onnx_model(f"({declared_type} x) => ({dtype} y)", "y = Identity(x)")
    return Session(model, **options).run([image])[0]


@pytest.fixture(params=["file", "pillow"])
def to_form(request):
    return lambda image: encode_image(image, "PNG") if request.param == "file" else image


def test_black_text_on_a_transparent_background_stays_visible(to_form):
    pixels = np.zeros((6, 9, 4), np.uint8)
    pixels[2:4, :, 3] = 255
    actual = run_identity("uint8[H,W,3]", to_form(Image.fromarray(pixels)))
    assert actual[:, 0].tolist() == [[255] * 3] * 2 + [[0] * 3] * 2 + [[255] * 3] * 2


def test_a_four_channel_input_keeps_or_gains_alpha(to_form):
    np.testing.assert_array_equal(run_identity("uint8[H,W,4]", to_form(RGBA_IMAGE)), RGBA_IMAGE)
    for mode in ("L", "RGB"):
        actual = run_identity(
            "uint8[H,W,4]", to_form(RGBA_IMAGE.convert(mode)), channel_order="bgr"
        )
        expected = np.asarray(RGBA_IMAGE.convert(mode).convert("RGBA"))[..., [2, 1, 0, 3]]
        np.testing.assert_array_equal(actual, expected)


def test_a_gray_input_is_composited_before_it_is_converted(to_form):
    expected = np.asarray(
        Image.fromarray(composite_image(RGBA_IMAGE, (9, 0, 200))).convert("L"), int
    )
    actual = run_identity("uint8[H,W]", to_form(RGBA_IMAGE), background=(9, 0, 200))
    assert abs(actual - expected).max() <= 1


@pytest.mark.parametrize(
    ("dtype", "float_range", "divisor"),
    [
        ("float", 1, 255),
        ("float", 255, 1),
        ("float16", 1, 255),
        ("double", 1, 255),
        ("int32", 1, 1),
    ],
)
def test_the_value_range_follows_the_input_type(to_form, dtype, float_range, divisor):
    actual = run_identity(f"{dtype}[1,3,H,W]", to_form(RGBA_IMAGE), float_range=float_range)
    expected = composite_image(RGBA_IMAGE).transpose(2, 0, 1)[None] / divisor
    np.testing.assert_allclose(actual, expected.astype(actual.dtype), rtol=2e-7, strict=True)


def test_an_image_of_another_size_is_rejected(to_form):
    with pytest.raises(InvalidError, match=r"'x': is uint8 \[5, 7, 3\], needs uint8 \[7, 5, 3\]"):
        run_identity("uint8[7,5,3]", to_form(RGBA_IMAGE))


def test_a_corrupt_file_is_an_error_although_only_its_shape_is_read():
    session = Session(make_onnx_model("(uint8[H,W,3] x) => (int64 y)", "y = Shape(x)"))
    file = encode_image(RGBA_IMAGE, "PNG")
    assert session.run([file])[0].tolist() == [5, 7, 3]
    with pytest.raises(InvalidError, match="cannot decode the PNG"):
        session.run([file[:60] + bytes(20) + file[80:]])


@pytest.mark.parametrize("background", ["red", "1,2", "0,0,256"])
def test_an_invalid_background_is_rejected(background):
    with pytest.raises(InvalidError, match="option background: '"):
        run_identity("uint8[H,W,3]", RGBA_IMAGE, background=background)
