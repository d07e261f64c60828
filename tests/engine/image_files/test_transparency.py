"""A pixel input composites a transparent file over `background`. A decode op drops alpha."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from tests.support import image_writers as writers
from tests.support.image_files import (
    PHOTO,
    composite_image,
    decode_as_input,
    decode_with_op,
    encode_image,
    open_with_pillow,
)

ALPHA_PLANE = Image.fromarray(
    np.resize(np.arange(256, dtype=np.uint8), (PHOTO.height, PHOTO.width))
)


def add_alpha(mode):
    image = PHOTO.convert(mode)
    image.putalpha(ALPHA_PLANE)
    return image


def check_transparency(file, expected=None, tolerance=0):
    """`expected` is an image with straight alpha. The default is Pillow's decoding of `file`."""
    rgba = (expected or open_with_pillow(file)).convert("RGBA")
    assert rgba.getextrema()[3][0] < 255
    stored_color = np.asarray(rgba)[..., :3]
    for actual, pixels in [
        (decode_as_input(file), composite_image(rgba)),
        (decode_as_input(file, background="10,200,0"), composite_image(rgba, (10, 200, 0))),
        (decode_as_input(file, background="none"), stored_color),
        (decode_with_op(file), stored_color),
    ]:
        np.testing.assert_allclose(actual.astype(int), pixels, rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    ("mode", "image_format", "parameters"),
    [
        *((mode, name, {}) for mode in ("RGBA", "LA") for name in ("PNG", "TIFF", "JPEG2000")),
        ("PA", "TIFF", {}),
        ("RGBA", "BMP", {}),
        ("RGBA", "JPEG2000", {"no_jp2": True}),
        ("RGBA", "WEBP", {}),
        ("RGBA", "WEBP", {"lossless": True}),
        ("RGBA", "WEBP", {"save_all": True, "append_images": [PHOTO]}),
    ],
)
def test_alpha_channel(mode, image_format, parameters):
    check_transparency(encode_image(add_alpha(mode), image_format, **parameters))


@pytest.mark.parametrize("is_premultiplied", [False, True])
def test_avif_alpha(is_premultiplied):
    image = PHOTO.convert("RGBA")
    image.putalpha(ALPHA_PLANE.point(lambda alpha: max(alpha, 128) if is_premultiplied else alpha))
    file = encode_image(image, "AVIF", alpha_premultiplied=is_premultiplied)
    check_transparency(file, tolerance=5 if is_premultiplied else 2)  # Division doubles the error.


@pytest.mark.parametrize(
    ("mode", "image_format"), [("RGB", "PNG"), ("L", "PNG"), ("P", "PNG"), ("P", "GIF")]
)
def test_transparent_color(mode, image_format):
    image = PHOTO.convert(mode)
    check_transparency(encode_image(image, image_format, transparency=image.getpixel((5, 5))))


def test_png_palette_with_partial_alpha():
    check_transparency(encode_image(PHOTO.quantize(8), "PNG", transparency=b"\0\x40\x80\xc0"))


def test_png_color_key_compares_all_16_bits():
    color_key = writers.write_png_chunk(b"tRNS", b"\x12\x34")
    file = writers.write_png(np.uint16([[0x1234, 0x1235]]), 16, writers.PNG_GRAY, color_key)
    check_transparency(file, Image.fromarray(np.uint8([[[0x12, 0], [0x12, 255]]])))


def test_transparent_white_gif_pixel_keeps_its_color():
    image = Image.frombytes("P", (2, 1), b"\0\1")
    image.putpalette([0, 0, 0, 255, 255, 255])
    file = encode_image(image, "GIF", transparency=1)
    assert_array_equal(decode_with_op(file), [[[0, 0, 0], [255, 255, 255]]])


@pytest.mark.parametrize("bit_depth", [8, 16])
@pytest.mark.parametrize(
    "extra_sample", [writers.TIFF_ASSOCIATED_ALPHA, writers.TIFF_UNASSOCIATED_ALPHA, None]
)
def test_tiff_alpha_types(bit_depth, extra_sample):
    samples = writers.make_samples((16, 16, 4), bit_depth)
    samples[0, 1] = 0
    check_transparency(writers.write_tiff(samples, bit_depth, writers.TIFF_RGB, extra_sample))


def test_unspecified_tiff_sample_is_not_alpha():
    samples = writers.make_samples((4, 4, 4), 8)
    file = writers.write_tiff(samples, 8, writers.TIFF_RGB, extra_sample=0)
    assert_array_equal(decode_as_input(file), samples[..., :3])


@pytest.mark.parametrize(
    "masks", [(0xFF0000, 0xFF00, 0xFF, 0xFF000000), (0xFF000000, 0xFF0000, 0xFF00, 0xFF), (0,) * 4]
)
def test_bmp_alpha_mask(masks):
    pixels = np.asarray(add_alpha("RGBA")).view(np.uint32)[..., 0]
    check_transparency(writers.write_bitfield_bmp(pixels, masks))


def test_fourth_byte_of_a_bmp_without_masks_is_not_alpha():
    file = writers.write_bmp((1, 1), 32, bytes([1, 2, 3, 0]))
    assert decode_as_input(file).tolist() == [[[3, 2, 1]]]


def test_jpeg_2000_palette_with_alpha():
    indices, palette = np.uint8([[0, 1], [3, 2]]), np.uint8(writers.make_samples((4, 4), 8))
    check_transparency(
        writers.write_palette_jp2(indices, palette), Image.fromarray(palette[indices])
    )


def test_pam_and_jpeg_xl_alpha():
    for mode in ("RGBA", "LA"):
        check_transparency(writers.write_pam(np.asarray(add_alpha(mode))), add_alpha(mode))
    image = add_alpha("RGBA")
    check_transparency(writers.encode_with_opencv(np.asarray(image), ".jxl"), image)
