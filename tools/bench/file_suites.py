"""Benchmarks of decoding image files, with and without the classifier's preprocessing."""

import io
import statistics
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import dvpp_engine
import numpy as np
from cases import (
    CLASSIFIER_MODEL,
    Array,
    Call,
    Case,
    ConvertingCall,
    Size,
    get_scratch_buffer,
    make_engine_call,
)
from image_files import FileKind, ImageFile
from peers import (
    CROP_SIZE,
    NORMALIZED_QUANTIZATION_STEP,
    ResizeAndCrop,
    decode_with_opencv,
    decode_with_torchvision,
    image_ops,
    imagecodecs,
    kornia,
    make_zero_copy_fast_resizer,
    normalize_imagenet,
    pillow,
    simplejpeg,
)
from timing import Comparison, measure_in_rotation


class Suite(NamedTuple):
    """A benchmark of one task on several files."""

    name: str
    make_cases: Callable[[Sequence[ImageFile]], dict[str, Case]]
    kind: FileKind
    target: float  # The target for the geometric mean of the files' ratios.
    min_target: float = 0  # The target for the lowest ratio.


class SuiteResult(NamedTuple):
    suite: Suite
    comparisons: dict[str, Comparison]  # The keys are file names.

    @property
    def mean_ratio(self) -> float:
        return statistics.geometric_mean(
            comparison.ratio for comparison in self.comparisons.values()
        )

    @property
    def min_ratio(self) -> float:
        return min(comparison.ratio for comparison in self.comparisons.values())

    @property
    def meets_target(self) -> bool:
        return self.mean_ratio >= self.suite.target and self.min_ratio >= self.suite.min_target


def open_with_pillow(file: Array) -> Any:
    image = pillow.open(io.BytesIO(file))
    image.load()
    return image


def decode_reference(file: Array) -> Array:
    """Returns the oracle's result: Pillow's pixels as RGB, with the EXIF orientation applied."""
    return np.asarray(image_ops.exif_transpose(open_with_pillow(file)).convert("RGB"))


def compute_reference_tensor(file: Array, out: Array) -> None:
    pixels = decode_reference(file)
    geometry = ResizeAndCrop.from_short_side(Size(*pixels.shape[1::-1]), 256, "bilinear")
    normalize_imagenet(geometry.run_pillow(pixels), out[0])


def compute_stored_geometry(file: ImageFile) -> ResizeAndCrop:
    """Returns the classifier's resize and crop, mapped to the file's stored orientation."""
    transpose, flip_x, flip_y = file.orientation
    upright_size = Size(*file.size[::-1]) if transpose else file.size
    _, resized_size, left, top, mode = ResizeAndCrop.from_short_side(upright_size, 256, "bilinear")
    left = resized_size.width - CROP_SIZE.width - left if flip_x else left
    top = resized_size.height - CROP_SIZE.height - top if flip_y else top
    if transpose:
        resized_size, left, top = Size(*resized_size[::-1]), top, left
    return ResizeAndCrop(file.size, resized_size, left, top, mode)


def decode_with_simplejpeg(size: Size, colorspace: str, file: Array) -> Array:
    channel_count = 1 if colorspace == "GRAY" else len(colorspace)
    buffer = get_scratch_buffer((size.height, size.width, channel_count))
    return simplejpeg.decode_jpeg(file, colorspace, buffer=buffer)


def make_file_classifier_case(file: ImageFile) -> Case:
    """A peer resizes the stored pixels, one channel if gray, and orients only the small result."""
    geometry, is_gray = compute_stored_geometry(file), file.mode == "L"

    def make_chain(decode: Callable[[Any], Array], resize: Callable[[Array], Array]) -> Call:
        def run_chain(source: Any, out: Array) -> None:
            pixels = file.orientation.orient_image(resize(decode(source)))
            normalize_imagenet(np.atleast_3d(pixels), out[0])

        return run_chain

    decode_jpeg = partial(decode_with_simplejpeg, file.size)
    peers: dict[str, Call] = {
        "simplejpeg + fast_image_resize": make_chain(
            partial(decode_jpeg, "GRAY" if is_gray else "RGBX"),
            make_zero_copy_fast_resizer(geometry),
        ),
        "simplejpeg + torch": make_chain(
            partial(decode_jpeg, "GRAY" if is_gray else "RGB"), geometry.run_torch
        ),
        "torchvision + torch": make_chain(
            partial(decode_with_torchvision, mode="UNCHANGED"), geometry.run_torch
        ),
        "kornia-rs + torch": ConvertingCall(
            bytes, make_chain(kornia.io.decode_image_jpeg, geometry.run_torch)
        ),
    }
    engine_call = make_engine_call(CLASSIFIER_MODEL, memoryview)
    return Case(
        file.data, engine_call, peers, compute_reference_tensor, NORMALIZED_QUANTIZATION_STEP
    )


def make_decode_case(file: ImageFile, peers: dict[str, Call], **options: object) -> Case:
    engine_call = make_engine_call(dvpp_engine.Recipe(layout="nhwc"), memoryview, **options)
    return Case(file.data, engine_call, peers, lambda source, _: decode_reference(source))


def make_jpeg_decode_case(file: ImageFile) -> Case:
    def run_simplejpeg(source: Array, out: Array) -> Array:
        if any(file.orientation):
            return file.orientation.orient_image(
                decode_with_simplejpeg(file.size, "RGB", source), out[0]
            )
        return simplejpeg.decode_jpeg(source, "RGB", buffer=out)

    def run_torchvision(source: Array, out: Array) -> Array:
        return file.orientation.orient_image(decode_with_torchvision(source), out[0])

    return make_decode_case(file, {"simplejpeg": run_simplejpeg, "torchvision": run_torchvision})


@dataclass(frozen=True)
class DecodedPng:
    """A peer's pixels in the file's own mode. Only the check, which is not timed, converts them."""

    pixels: Any
    file: ImageFile

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        channels = [0, 0, 0] if self.file.mode == "L" else [0, 1, 2]
        return self.file.orientation.orient_image(np.atleast_3d(self.pixels)[..., channels].copy())


def make_png_decode_case(file: ImageFile, peer_names: Collection[str]) -> Case:
    shape = file.size.height, file.size.width, len(file.mode)
    spng_shape = shape[:2] if file.mode == "L" else shape
    kornia_mode = {"L": "mono", "RGB": "rgb", "RGBA": "rgba"}[file.mode]
    decoders: dict[str, Callable[[Any], Any]] = {
        "spng": lambda x: imagecodecs.spng_decode(x, out=get_scratch_buffer(spng_shape)),
        "Pillow": open_with_pillow,
        "OpenCV": lambda x: decode_with_opencv(np.frombuffer(x, np.uint8)),
        "torchvision": lambda _: decode_with_torchvision(file.data, "UNCHANGED"),
        "kornia-rs": lambda x: kornia.io.decode_image_png_u8(x, shape[:2], kornia_mode),
    }

    def make_peer(decode: Callable[[Any], Any]) -> Call:
        return ConvertingCall(bytes, lambda source, _: DecodedPng(decode(source), file))

    peers = {name: make_peer(decoders[name]) for name in peer_names}
    # The peers do not composite, so the engine must also drop alpha for transparent pixels.
    is_opaque = file.mode != "RGBA" or open_with_pillow(file.data).getextrema()[3][0] == 255
    return make_decode_case(file, peers, **({} if is_opaque else {"background": "none"}))


def make_file_cases(
    make_case: Callable[..., Case], files: Sequence[ImageFile], **arguments: Any
) -> dict[str, Case]:
    return {f"{file.name} {file.size}": make_case(file, **arguments) for file in files}


def find_largest_file(files: Sequence[ImageFile]) -> ImageFile:
    return max(files, key=lambda file: file.size.width * file.size.height)


def make_two_thread_file_cases(files: Sequence[ImageFile]) -> dict[str, Case]:
    def make_case(file: ImageFile) -> Case:
        engine_call = make_engine_call(CLASSIFIER_MODEL, memoryview, threads=2)
        peers = {"dvpp on one thread": make_engine_call(CLASSIFIER_MODEL, memoryview)}
        return Case(
            file.data, engine_call, peers, compute_reference_tensor, NORMALIZED_QUANTIZATION_STEP
        )

    return make_file_cases(make_case, [find_largest_file(files)])


def make_two_thread_batch_cases(files: Sequence[ImageFile]) -> dict[str, Case]:
    def make_call(thread_count: int) -> Call:
        run_batch = dvpp_engine.Session(CLASSIFIER_MODEL, threads=thread_count).run_batch
        return lambda batch, out: run_batch([data.data for data in batch], out=[out])[0]

    def compute_expected_batch(batch: Sequence[Array], out: Array) -> None:
        for i, data in enumerate(batch):
            compute_reference_tensor(data, out[i:])

    sources, peers = [file.data for file in files], {"dvpp on one thread": make_call(1)}
    case = Case(sources, make_call(2), peers, compute_expected_batch, NORMALIZED_QUANTIZATION_STEP)
    return {f"A batch of {len(files)} files": case}


_make_classifier_cases = partial(make_file_cases, make_file_classifier_case)
_make_jpeg_decode_cases = partial(make_file_cases, make_jpeg_decode_case)
_C_LIBRARIES = ["spng", "Pillow", "OpenCV", "torchvision"]
_make_png_c_library_cases = partial(make_file_cases, make_png_decode_case, peer_names=_C_LIBRARIES)
_make_png_decode_cases = partial(_make_png_c_library_cases, peer_names=[*_C_LIBRARIES, "kornia-rs"])

SUITES = [
    Suite("Baseline JPEG to tensor", _make_classifier_cases, FileKind.BASELINE_JPEG, 2.5, 2),
    Suite("Progressive JPEG to tensor", _make_classifier_cases, FileKind.PROGRESSIVE_JPEG, 1.5),
    Suite("Baseline JPEG to pixels", _make_jpeg_decode_cases, FileKind.BASELINE_JPEG, 1.6),
    Suite("PNG screenshots to pixels", _make_png_decode_cases, FileKind.PNG_SCREENSHOT, 1),
    Suite(
        "PNG screenshots to pixels, without kornia-rs",
        _make_png_c_library_cases,
        FileKind.PNG_SCREENSHOT,
        2,
    ),
    Suite("PNG photographs to pixels", _make_png_decode_cases, FileKind.PNG_PHOTOGRAPH, 1),
    Suite("Two threads, the largest JPEG", make_two_thread_file_cases, FileKind.BASELINE_JPEG, 1.5),
    Suite(
        "Two threads, a batch of JPEGs", make_two_thread_batch_cases, FileKind.BASELINE_JPEG, 1.8
    ),
]


def measure_suite(
    suite: Suite, files: Sequence[ImageFile], libraries: Collection[str]
) -> SuiteResult:
    get_scratch_buffer.cache_clear()
    cases = suite.make_cases([file for file in files if file.kind == suite.kind])
    return SuiteResult(suite, dict(zip(cases, measure_in_rotation(cases, libraries), strict=True)))
