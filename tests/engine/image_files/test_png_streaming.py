"""PNG files that the fused pass decodes row by row."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from tests.support.graphs import make_noise, make_onnx_model
from tests.support.image_files import composite_image, encode_image, make_exif, open_with_pillow
from tests.support.plugin import Plan, PluginError


def make_crop_plan(**options):
    body = "y = Slice(x, start, end)"
    model = make_onnx_model("(uint8[H,W,3] x) => (uint8 y)", body, start=[3, 5], end=[20, 38])
    return Plan(model, backends="fused", **options)


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
@pytest.mark.parametrize("orientation", [1, 3, 6])
def test_fused_backend_alone_decodes_a_crop(mode, orientation):
    image = Image.fromarray(make_noise(43, 61, 4)).convert(mode)
    file = encode_image(image, "PNG", exif=make_exif(orientation))
    expected = open_with_pillow(file).crop((5, 3, 38, 20))
    assert_array_equal(make_crop_plan().run(file)[0], composite_image(expected))
    assert_array_equal(make_crop_plan(background="none").run(file)[0], expected.convert("RGB"))


def test_corruption_below_the_crop_is_an_error():
    file = bytearray(encode_image(Image.fromarray(make_noise(400, 400, 3)), "PNG"))
    file[-100] ^= 1
    with pytest.raises(PluginError, match="cannot decode the PNG: IDAT: the CRC is"):
        make_crop_plan().run(bytes(file))


def test_one_plan_decodes_streamable_and_other_files_of_one_size():
    plan = Plan(
        make_onnx_model("(uint8[H,W,3] x) => (uint8 y)", "y = Transpose<perm=[2, 0, 1]>(x)")
    )
    image = Image.fromarray(make_noise(9, 11, 3)).quantize(16)
    rgb = image.convert("RGB")
    for file in encode_image(rgb, "PNG"), encode_image(image, "PNG"), encode_image(rgb, "BMP"):
        assert_array_equal(plan.run(file)[0], np.asarray(rgb).transpose(2, 0, 1))
