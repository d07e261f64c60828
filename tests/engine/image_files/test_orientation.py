"""A pixel input applies the orientation as Pillow's exif_transpose does. A decode op does not."""

import io

import numpy as np
import pytest
from dvpp_engine import Processor, Recipe
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps, PngImagePlugin

from tests.support.image_files import (
    PHOTO,
    decode_as_input,
    decode_with_op,
    decode_with_pillow,
    encode_image,
    make_exif,
)
from tests.support.image_writers import write_png_chunk

XMP_ATTRIBUTE = b'<rdf:Description tiff:OrientationX="3" tiff:Orientation="6"/>'
XMP_ELEMENT = b"<rdf:Description><tiff:Orientation>6</tiff:Orientation></rdf:Description>"
XMP_FORMATS = ["JPEG", "PNG", "WEBP", "TIFF"]


def encode_with_xmp(image_format, xmp, exif=None):
    if image_format == "TIFF":
        return encode_image(PHOTO, "TIFF", tiffinfo={700: xmp, **(exif or {})})
    text_chunks = PngImagePlugin.PngInfo()
    text_chunks.add_itxt("XML:com.adobe.xmp", xmp.decode())
    return encode_image(PHOTO, image_format, xmp=xmp, pnginfo=text_chunks, exif=exif or b"")


def check_orientation(file, is_transposed):
    decoded_pixels = decode_as_input(file)
    assert decoded_pixels.shape == ((61, 43, 3) if is_transposed else (43, 61, 3))
    assert_array_equal(decoded_pixels, decode_with_pillow(file))


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation(image_format, orientation):
    file = encode_image(PHOTO, image_format, exif=make_exif(orientation))
    check_orientation(file, is_transposed=orientation >= 5)
    assert_array_equal(decode_with_op(file), decode_with_pillow(encode_image(PHOTO, image_format)))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_avif_rotation_and_mirroring(orientation):
    file = encode_image(PHOTO, "AVIF", exif=make_exif(orientation), speed=10)
    assert (b"irot" in file or b"imir" in file) == (orientation != 1)
    assert abs(decode_as_input(file).astype(int) - decode_with_pillow(file)).max() <= 2


@pytest.mark.parametrize("image_format", [*XMP_FORMATS, "JPEG2000"])
@pytest.mark.parametrize("xmp", [XMP_ATTRIBUTE, XMP_ELEMENT], ids=["attribute", "element"])
def test_xmp_orientation(image_format, xmp):
    check_orientation(encode_with_xmp(image_format, xmp), is_transposed=True)


@pytest.mark.parametrize("image_format", XMP_FORMATS)
def test_only_an_exif_orientation_tag_overrides_xmp(image_format):
    check_orientation(encode_with_xmp(image_format, XMP_ELEMENT, make_exif(1)), is_transposed=False)
    exif = Image.Exif()
    exif[0x010F] = "Camera maker"
    check_orientation(encode_with_xmp(image_format, XMP_ELEMENT, exif), is_transposed=True)


@pytest.mark.parametrize("method", ["add_text", "add_itxt"])
@pytest.mark.parametrize("is_compressed", [False, True])
def test_png_text_chunks(method, is_compressed):
    exif = make_exif(6).tobytes()
    for keyword, text in {
        "Raw profile type exif": f"\nexif\n{len(exif):8}\n{exif.hex('\n', -16)}\n",
        "XML:com.adobe.xmp": XMP_ATTRIBUTE.decode(),
    }.items():
        text_chunks = PngImagePlugin.PngInfo()
        getattr(text_chunks, method)(keyword, text, zip=is_compressed)
        check_orientation(encode_image(PHOTO, "PNG", pnginfo=text_chunks), is_transposed=True)


def test_png_exif_chunk_after_the_pixels():
    file = encode_image(PHOTO, "PNG")
    chunk = write_png_chunk(b"eXIf", make_exif(6).tobytes().removeprefix(b"Exif\0\0"))
    check_orientation(file[:-12] + chunk + file[-12:], is_transposed=True)


@pytest.mark.parametrize("orientation", [0, 9, 65535])
def test_invalid_orientation_is_ignored(orientation):
    check_orientation(encode_image(PHOTO, "JPEG", exif=make_exif(orientation)), is_transposed=False)


@pytest.mark.parametrize("layout", ["nhwc", "nchw"])
@pytest.mark.parametrize("emulated_library", ["pillow", "opencv"])
@pytest.mark.parametrize("resize_filter", ["nearest", "bilinear", "bicubic"])
@pytest.mark.parametrize("size", [50, 130, 200])
def test_rotated_jpeg_is_resized_exactly_like_the_upright_image(
    layout, emulated_library, resize_filter, size
):
    recipe = Recipe(layout=layout).resize(
        shortest=size, like=emulated_library, filter=resize_filter
    )
    processor = Processor(recipe.center_crop(size - 4), backends="fused")
    for orientation in range(1, 9):
        file = encode_image(PHOTO.resize((211, 150)), "JPEG", exif=make_exif(orientation))
        upright_image = ImageOps.exif_transpose(Image.open(io.BytesIO(file)))
        expected = processor(upright_image)["pixel_values"]
        assert_array_equal(processor(file)["pixel_values"], expected)
        assert_array_equal(processor(np.asarray(upright_image))["pixel_values"], expected)


def test_rotated_12_megapixel_photo():
    file = encode_image(PHOTO.resize((4032, 3024), Image.NEAREST), "JPEG", exif=make_exif(6))
    assert np.array_equal(decode_as_input(file), decode_with_pillow(file))
