"""The input files of the file benchmarks: the user's, or a set generated from the repository."""

import io
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from cases import FULL_HD_SIZE, LARGE_SIZE, ODD_SIZE, ROOT, SMALL_SIZE, Array, Size, make_photograph
from peers import cv2, pillow

ORIENTATION_TAG = 0x0112
# A PNG file with fewer bytes per sample is classified as a screenshot. Photographs have about 0.5.
MAX_SCREENSHOT_BYTES_PER_SAMPLE = 0.25


class FileKind(Enum):
    BASELINE_JPEG = auto()
    PROGRESSIVE_JPEG = auto()
    PNG_SCREENSHOT = auto()
    PNG_PHOTOGRAPH = auto()


class Orientation(NamedTuple):
    """An EXIF orientation as a transposition followed by flips."""

    transpose: bool
    flip_x: bool
    flip_y: bool

    @classmethod
    def from_exif(cls, value: int) -> "Orientation":
        return cls(value in (5, 6, 7, 8), value in (2, 3, 6, 7), value in (3, 4, 7, 8))

    def orient_image(self, image: Array, out: Array = None) -> Array:
        """Writes into `out` unless the orientation is the identity, which returns `image`."""
        if self.transpose and self.flip_x != self.flip_y:
            rotation_code = (
                cv2.ROTATE_90_CLOCKWISE if self.flip_x else cv2.ROTATE_90_COUNTERCLOCKWISE
            )
            return cv2.rotate(image, rotation_code, out)
        if self.transpose:
            image = cv2.transpose(image, out)
        if self.flip_x or self.flip_y:
            image = cv2.flip(image, self.flip_x - 2 * (self.flip_x and self.flip_y), out)
        return image


class ImageFile(NamedTuple):
    name: str
    data: Array  # The file's bytes, as uint8.
    kind: FileKind
    size: Size  # The stored size, before the orientation is applied.
    mode: str  # The Pillow image mode.
    orientation: Orientation


def describe_file(name: str, data: bytes) -> ImageFile | None:
    """Returns None unless `data` is a gray, RGB or RGBA file in JPEG or PNG format."""
    try:
        image = pillow.open(io.BytesIO(data), formats=["JPEG", "PNG"])
    except pillow.UnidentifiedImageError:
        return None
    if image.mode not in ("L", "RGB", "RGBA"):
        return None
    if image.format != "PNG":
        is_progressive = image.info.get("progressive")
        kind = FileKind.PROGRESSIVE_JPEG if is_progressive else FileKind.BASELINE_JPEG
    else:
        sample_count = image.width * image.height * len(image.mode)
        is_screenshot = len(data) < MAX_SCREENSHOT_BYTES_PER_SAMPLE * sample_count
        kind = FileKind.PNG_SCREENSHOT if is_screenshot else FileKind.PNG_PHOTOGRAPH
    orientation = Orientation.from_exif(image.getexif().get(ORIENTATION_TAG, 1))
    array = np.frombuffer(data, np.uint8).copy()
    return ImageFile(name, array, kind, Size(*image.size), image.mode, orientation)


def read_files(paths: Sequence[Path]) -> Iterator[tuple[str, bytes]]:
    for path in paths:
        for file in sorted(path.iterdir()) if path.is_dir() else [path]:
            if file.is_file():
                yield file.name, file.read_bytes()


def draw_screenshot(size: Size) -> Array:
    """Draws antialiased text on solid panels, as opaque RGBA."""
    pixels = np.full((size.height, size.width, 4), 255, np.uint8)
    pixels[:, : size.width // 5, :3] = 236, 240, 246
    text_lines = (ROOT / "LICENSE").read_text().splitlines()
    for y, line in zip(range(30, size.height, 22), text_lines, strict=False):
        for x, text in (8, line.strip()[:18]), (size.width // 4, line):
            cv2.putText(pixels, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (30, 30, 40, 255))
    pixels[..., 3] = 255
    return pixels


def generate_files() -> Iterator[tuple[str, bytes]]:
    def encode_file(name: str, pixels: Array, **encoder_options: Any) -> tuple[str, bytes]:
        file = io.BytesIO()
        file_format = "PNG" if name.endswith(".png") else "JPEG"
        pillow.fromarray(pixels).save(file, file_format, quality=90, **encoder_options)
        return name, file.getvalue()

    exif = pillow.Exif()
    exif[ORIENTATION_TAG] = 6
    yield from read_files([ROOT / "examples" / "rocket.jpg"])
    yield encode_file("gray.jpg", make_photograph(SMALL_SIZE)[..., 1])
    yield encode_file("yuv422.jpg", make_photograph(ODD_SIZE), subsampling="4:2:2")
    yield encode_file("rotated.jpg", make_photograph(Size(2048, 1536)), exif=exif)
    for size in SMALL_SIZE, FULL_HD_SIZE, LARGE_SIZE:
        yield encode_file(f"yuv420_{size}.jpg", make_photograph(size))
    for size in SMALL_SIZE, FULL_HD_SIZE:
        yield encode_file(f"progressive_{size}.jpg", make_photograph(size), progressive=True)
    for size in Size(1280, 720), FULL_HD_SIZE:
        yield encode_file(f"text_{size}.png", draw_screenshot(size))
    for size in SMALL_SIZE, Size(640, 854):
        yield encode_file(f"photograph_{size}.png", make_photograph(size))


def load_files(paths: Sequence[Path]) -> list[ImageFile]:
    """`paths` are files or directories of files. With none, the files are generated."""
    contents = read_files(paths) if paths else generate_files()
    return [file for name, data in contents if (file := describe_file(name, data))]
