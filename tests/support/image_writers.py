"""Writes the variants of image formats that Pillow cannot write, from their specifications."""

import itertools
import struct
import zlib

import cv2
import numpy as np
from PIL import Image

from tests.support.image_files import FORMATS, PHOTO, encode_image

PNG_GRAY, PNG_RGB, PNG_PALETTE, PNG_GRAY_ALPHA, PNG_RGBA = 0, 2, 3, 4, 6
BMP_RLE8, BMP_RLE4, BMP_BITFIELDS = 1, 2, 3
TIFF_MIN_IS_WHITE, TIFF_MIN_IS_BLACK, TIFF_RGB = 0, 1, 2
TIFF_ASSOCIATED_ALPHA, TIFF_UNASSOCIATED_ALPHA = 1, 2


def make_samples(shape, bit_depth):
    """Returns random samples that include the maximum value of `bit_depth`."""
    samples = np.random.default_rng(bit_depth).integers(0, 1 << bit_depth, shape, np.uint16)
    samples.flat[0] = (1 << bit_depth) - 1
    return samples


def pack_rows(samples, bit_depth):
    """Packs from the most significant bit. Each row starts on a byte boundary."""
    bits = samples.reshape(len(samples), -1, 1) >> np.arange(bit_depth)[::-1] & 1
    return [row.tobytes() for row in np.packbits(bits.reshape(len(samples), -1), axis=1)]


def write_png_chunk(chunk_type, data):
    crc = zlib.crc32(chunk_type + data)
    return struct.pack(">I", len(data)) + chunk_type + data + struct.pack(">I", crc)


def write_png(samples, bit_depth, color_type, chunks=b""):
    height, width = samples.shape[:2]
    header = struct.pack(">IIBB3x", width, height, bit_depth, color_type)
    rows = b"".join(b"\0" + row for row in pack_rows(samples, bit_depth))
    return (
        b"\x89PNG\r\n\x1a\n"
        + write_png_chunk(b"IHDR", header)
        + chunks
        + write_png_chunk(b"IDAT", zlib.compress(rows))
        + write_png_chunk(b"IEND", b"")
    )


def write_bmp(size, bit_count, raster, compression=0, masks=(), palette=b""):
    """Four masks give a version 3 header. Three masks follow a 40-byte header."""
    header_size = 56 if len(masks) == 4 else 40
    fields = (header_size, *size, 1, bit_count, compression, len(raster), len(palette) // 4)
    header = struct.pack(f"<IiiHHII8xI4x{len(masks)}I", *fields, *masks) + palette
    offset = 14 + len(header)
    return b"BM" + struct.pack("<I4xI", offset + len(raster), offset) + header + raster


def write_bitfield_bmp(pixels, masks):
    """`pixels` is uint16 or uint32, with an even width."""
    raster = pixels[::-1].tobytes()
    return write_bmp(pixels.shape[::-1], pixels.itemsize * 8, raster, BMP_BITFIELDS, masks)


def write_rle_bmp(bit_count):
    """Returns an 8x4 BMP with encoded runs, an absolute run, a delta and an early end of line."""
    absolute_run = b"\0\6" + (b"\1\2\3\4\5\6" if bit_count == 8 else b"\x12\x34\x56\0")
    raster = (
        b"\2\7" + absolute_run + b"\0\0" + b"\3\x09\0\2\2\1" + b"\1\5\0\0" + b"\x08\x0c\0\0\0\1"
    )
    palette = make_samples((16, 4), 8).astype(np.uint8).tobytes()
    compression = BMP_RLE8 if bit_count == 8 else BMP_RLE4
    return write_bmp((8, 4), bit_count, raster, compression, palette=palette)


def write_tiff(samples, bit_depth, photometric, extra_sample=None, is_planar=False, tile_size=None):
    """Returns an uncompressed big-endian TIFF of `samples`, which are [H, W, C]."""
    height, width, channel_count = samples.shape
    blocks = np.split(samples, channel_count, axis=2) if is_planar else [samples]
    tags = {256: [width], 257: [height], 258: [bit_depth] * channel_count, 262: [photometric]}
    tags |= {277: [channel_count], 284: [2 if is_planar else 1]}
    if extra_sample is not None:
        tags[338] = [extra_sample]
    if tile_size:
        tags |= {322: [tile_size], 323: [tile_size]}
        blocks = [
            np.pad(plane, [(0, tile_size), (0, tile_size), (0, 0)])[y:, x:][:tile_size, :tile_size]
            for plane in blocks
            for y in range(0, height, tile_size)
            for x in range(0, width, tile_size)
        ]
    blocks = [b"".join(pack_rows(block, bit_depth)) for block in blocks]
    offsets_tag, byte_counts_tag = (324, 325) if tile_size else (273, 279)
    tags[byte_counts_tag] = [len(block) for block in blocks]
    tags[offsets_tag] = list(itertools.accumulate(tags[byte_counts_tag][:-1], initial=8))
    data, entries = b"".join(blocks), b""
    for tag, values in sorted(tags.items()):  # Every value is a SHORT.
        packed_values = struct.pack(f">{len(values)}H", *values)
        if len(packed_values) > 4:
            data, packed_values = data + packed_values, struct.pack(">I", 8 + len(data))
        entries += struct.pack(">HHI4s", tag, 3, len(values), packed_values)
    directory = struct.pack(">H", len(tags)) + entries + bytes(4)
    return b"MM\0*" + struct.pack(">I", 8 + len(data)) + data + directory


def write_palette_jp2(indices, palette):
    """Adds pclr and cmap boxes to the header of a gray file. `palette` is uint8 [N, 3 or 4]."""
    file = encode_image(Image.fromarray(indices), "JPEG2000")
    columns = range(palette.shape[1])
    pclr = struct.pack(">HB", *palette.shape) + bytes(7 for _ in columns) + palette.tobytes()
    cmap = b"".join(struct.pack(">HBB", 0, 1, column) for column in columns)
    start, end = file.index(b"jp2h") - 4, file.index(b"jp2c") - 4
    srgb_header = file[start + 8 : end - 1] + b"\x10"  # The color space is the last field.

    def write_box(box_type, payload):
        return struct.pack(">I", 8 + len(payload)) + box_type + payload

    boxes = srgb_header + write_box(b"pclr", pclr) + write_box(b"cmap", cmap)
    return file[:start] + write_box(b"jp2h", boxes) + file[end:]


def write_pam(samples, max_value=255):
    height, width, depth = samples.shape
    tuple_type = ["GRAYSCALE", "GRAYSCALE_ALPHA", "RGB", "RGB_ALPHA"][depth - 1]
    header = f"P7\nWIDTH {width}\nHEIGHT {height}\nDEPTH {depth}\nMAXVAL {max_value}\n"
    header += f"TUPLTYPE {tuple_type}\nENDHDR\n"
    return header.encode() + samples.astype(">u2" if max_value > 255 else "u1").tobytes()


def write_rle_sun_raster():
    """Returns a 4x2 palette image with a run across rows and an escaped 0x80."""
    color_map = make_samples(768, 8).astype(np.uint8).tobytes()
    raster = b"\1\2\x80\3\7\x80\0\5"
    header = struct.pack(">8I", 0x59A66A95, 4, 2, 8, len(raster), 2, 1, len(color_map))
    return header + color_map + raster


def encode_with_opencv(samples, extension):
    """Encodes gray, RGB or RGBA `samples` losslessly."""
    if samples.shape[2] >= 3:
        samples = samples[..., [2, 1, 0, 3][: samples.shape[2]]]
    # OpenCV's Sun raster encoder reads 1 byte past a row of odd size, so a padding row follows.
    samples = np.ascontiguousarray(np.concatenate([samples, samples[:1]]))[:-1]
    parameters = [cv2.IMWRITE_JPEGXL_DISTANCE, 0] if extension == ".jxl" else []
    return cv2.imencode(extension, samples, parameters)[1].tobytes()


def make_small_files():
    """Returns one small file for each parser and each of its main branches, by name."""
    rgb = np.asarray(PHOTO)[:12, :18]
    rgba = np.dstack([rgb, rgb[..., 1]])
    image = Image.fromarray(rgb)
    animation_options = {"save_all": True, "append_images": [image.rotate(180)]}
    return {
        **{name: encode_image(image, name) for name in FORMATS},
        "progressive JPEG": encode_image(image, "JPEG", progressive=True),
        "palette PNG": encode_image(image.quantize(8), "PNG", transparency=1),
        "lossless WebP": encode_image(image, "WEBP", lossless=True),
        "animated WebP": encode_image(image, "WEBP", **animation_options),
        "transparent GIF": encode_image(image.quantize(8), "GIF", transparency=1),
        "palette BMP": encode_image(image.convert("1"), "BMP"),
        "bit-field BMP": write_bitfield_bmp(make_samples((3, 4), 16), (0xF800, 0x7E0, 0x1F)),
        "RLE4 BMP": write_rle_bmp(4),
        "RLE8 BMP": write_rle_bmp(8),
        "LZW TIFF": encode_image(image, "TIFF", compression="tiff_lzw"),
        "tiled TIFF": write_tiff(make_samples((3, 18, 3), 12), 12, TIFF_RGB, None, True, 16),
        "ASCII PBM": b"P1 3 2\n010\n1 1 0\n",
        "PAM": write_pam(rgba),
        "tiled codestream": encode_image(image, "JPEG2000", no_jp2=True, tile_size=(16, 16)),
        "palette JP2": write_palette_jp2(rgb[..., 0] % 18, rgba[0]),
        "JPEG XL": encode_with_opencv(rgba, ".jxl"),
        "Sun raster": encode_with_opencv(rgb, ".ras"),
        "RLE Sun raster": write_rle_sun_raster(),
    }
