"""Benchmarks of end-to-end pipelines from an image in memory to a network's input tensor."""

import itertools
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import dvpp_engine
import numpy as np
from cases import (
    CLASSIFIER_MODEL,
    FULL_HD_SIZE,
    IMAGE_SIZES,
    LETTERBOX_MODEL,
    SMALL_SIZE,
    Array,
    Call,
    Case,
    Row,
    Size,
    encode_photograph,
    get_scratch_buffer,
    make_engine_call,
    make_nv12_frame,
    make_photograph,
)
from dvpp_engine import Recipe
from file_suites import make_file_classifier_case
from image_files import describe_file
from peers import (
    CROP_SIZE,
    IMAGENET_MEAN,
    IMAGENET_STD,
    NORMALIZED_QUANTIZATION_STEP,
    ResizeAndCrop,
    cv2,
    make_fast_resize_call,
    normalize_imagenet,
    normalize_to_unit_range,
    resize_with_kornia,
    resize_with_opencv,
    resize_with_torch,
    torch,
    transformers,
)

CLIP_RECIPE = Recipe().resize(shortest=224, filter="bicubic").center_crop(224, like="transformers")
CLIP_RECIPE = CLIP_RECIPE.normalize(IMAGENET_MEAN, IMAGENET_STD)


def make_center_crop_case(model: Any, short_side: int, mode: str, size: Size) -> Case:
    """Benchmarks an antialiased resize of the short side, a center crop, and normalization."""
    geometry = ResizeAndCrop.from_short_side(size, short_side, mode)

    def write_tensor(pixels: Array, out: Array) -> None:
        normalize_imagenet(pixels, out[0])

    peers: dict[str, Call] = {
        "Pillow": lambda x, out: write_tensor(geometry.run_pillow(x), out),
        "torch": lambda x, out: write_tensor(geometry.run_torch(x), out),
        "libvips": lambda x, out: write_tensor(geometry.run_vips(x), out),
        "fast_image_resize": make_fast_resize_call(
            CROP_SIZE, mode, True, geometry.source_box, write_tensor
        ),
    }
    if mode == "bicubic":
        peers["kornia-rs"] = lambda x, out: write_tensor(geometry.run_kornia(x), out)
    case = Case(
        make_photograph(size),
        make_engine_call(model),
        peers,
        tolerance=NORMALIZED_QUANTIZATION_STEP,
    )
    case.read_fraction = (CROP_SIZE.width / short_side) ** 2 * min(size) / max(size)
    return case


make_classifier_case = partial(make_center_crop_case, CLASSIFIER_MODEL, 256, "bilinear")
make_clip_case = partial(make_center_crop_case, CLIP_RECIPE, 224, "bicubic")


def make_letterbox_case(size: Size) -> Case:
    resized_size = Size(*(int(extent * 640 / max(size) + 0.5) for extent in size))
    left, top = ((640 - extent) // 2 for extent in resized_size)
    bottom, right = top + resized_size.height, left + resized_size.width

    def write_tensor(pixels: Array, out: Array) -> None:
        planes = out[0]
        planes[:, :top] = planes[:, bottom:] = 114 / 255
        planes[:, :, :left] = planes[:, :, right:] = 114 / 255
        normalize_to_unit_range(pixels, planes[::-1, top:bottom, left:right])

    peers: dict[str, Call] = {
        "OpenCV": lambda x, out: write_tensor(resize_with_opencv(x, resized_size), out),
        "torch": lambda x, out: write_tensor(
            resize_with_torch(x, resized_size, "bilinear", False), out
        ),
        "kornia-rs": lambda x, out: write_tensor(
            resize_with_kornia(x, resized_size, "bilinear"), out
        ),
        "fast_image_resize": make_fast_resize_call(
            resized_size, "bilinear", False, (), write_tensor
        ),
    }
    case = Case(
        make_photograph(size), make_engine_call(LETTERBOX_MODEL), peers, tolerance=1.01 / 255
    )
    # At an odd integer ratio, each output row coincides with one source row.
    read_row_count = resized_size.height * (1 if size.height / resized_size.height % 2 == 1 else 2)
    case.read_fraction = min(read_row_count / size.height, 1)
    return case


def make_nv12_case(size: Size) -> Case:
    frame = make_nv12_frame(size)
    shape = len(frame) * 2 // 3, frame.shape[1], 3

    def run_opencv(x: Array, out: Array) -> None:
        image = cv2.cvtColor(x, cv2.COLOR_YUV2RGB_NV12, get_scratch_buffer(shape, np.uint8, 1))
        normalize_imagenet(resize_with_opencv(image, Size(640, 640)), out[0])

    engine_call = make_engine_call(
        Recipe("nv12").resize(640, like="opencv").normalize(IMAGENET_MEAN, IMAGENET_STD)
    )
    # The color conversion and the resize may each differ by one level.
    case = Case(
        frame, engine_call, {"OpenCV": run_opencv}, tolerance=2 * NORMALIZED_QUANTIZATION_STEP
    )
    case.read_fraction = min((1280 + min(1280, shape[0] / 2)) / len(frame), 1)
    return case


def make_jpeg_case(size: Size) -> Case:
    file = describe_file("", encode_photograph(size).tobytes())
    assert file is not None
    return make_file_classifier_case(file)


def make_boxes_case(size: Size) -> Case:
    """Benchmarks 32 portrait boxes, with heights from 1/9 to 5/9 of the short side."""
    generator = np.random.default_rng(0)
    heights = (min(size) * generator.uniform(1 / 9, 5 / 9, 32)).astype(int)
    widths = (heights * generator.uniform(0.3, 0.6, 32)).astype(int)
    tops, lefts = generator.integers(size.height - heights), generator.integers(size.width - widths)
    boxes = np.transpose([tops, lefts, heights, widths]).tolist()
    crops = [np.s_[y : y + height, x : x + width] for y, x, height, width in boxes]
    recipe = Recipe().resize((256, 128), like="opencv").normalize(IMAGENET_MEAN, IMAGENET_STD)
    session = dvpp_engine.Session(recipe, threads=1)

    def run_engine(x: Array, out: Array) -> Array:
        return session.run_batch([x[crop] for crop in crops], out=[out])[0]

    def run_opencv(x: Array, out: Array) -> None:
        for crop, planes in zip(crops, out, strict=True):
            normalize_imagenet(resize_with_opencv(x[crop], Size(128, 256)), planes)

    case = Case(
        make_photograph(size),
        run_engine,
        {"OpenCV": run_opencv},
        tolerance=NORMALIZED_QUANTIZATION_STEP,
    )
    case.read_fraction = min(np.minimum(heights, 512) @ widths / size.width / size.height, 1)
    return case


def make_pretrained_case(family: str, size: Size) -> Case:
    """Uses the processor class's defaults, which are those of its first published model."""
    class_name = f"{family}ImageProcessor"
    processor = dvpp_engine.from_pretrained({"image_processor_type": class_name}, threads=1)
    get_processor = cache(lambda suffix: getattr(transformers, class_name + suffix)())

    def run_engine(x: Array, out: Array) -> Array:
        return processor(x, out=[out])["pixel_values"]

    def run_torch_backend(x: Array, _: Array) -> Array:
        image = torch.from_numpy(x).permute(2, 0, 1)
        return get_processor("")(image, return_tensors="pt")["pixel_values"]

    def run_pillow_backend(x: Array, _: Array) -> Array:
        return get_processor("Pil")(x, return_tensors="np")["pixel_values"]

    peers = {
        "transformers on Pillow": run_pillow_backend,
        "transformers on torch": run_torch_backend,
    }
    case = Case(make_photograph(size), run_engine, peers, tolerance=NORMALIZED_QUANTIZATION_STEP)
    case.read_fraction = min(size) / max(size) if family == "CLIP" else 1
    return case


def make_new_sizes_case(make_case: Callable[[Size], Case], size: Size) -> Case:
    """Each timed call has a different one of the 6,561 sizes around `size`."""
    cached_case, uncached_case = make_case(size), make_case(size)
    offsets = np.random.default_rng(0).permutation(list(np.ndindex(81, 81))) - 40
    varying_crops = [np.s_[: size.height + y, : size.width + x] for y, x in offsets.tolist()]
    fixed_crop = np.s_[: size.height, : size.width]
    # The first two calls are compared with the oracle.
    crops = itertools.chain([fixed_crop] * 2, itertools.cycle(varying_crops))
    return Case(
        make_photograph(Size(size.width + 40, size.height + 40)),
        lambda x, out: uncached_case.engine_call(x[next(crops)], out),
        {"dvpp on a cached size": lambda x, out: cached_case.engine_call(x[fixed_crop], out)},
        lambda x, out: cached_case.get_oracle()(x[fixed_crop], out),
        cached_case.tolerance,
        read_fraction=cached_case.read_fraction,
    )


def make_two_thread_case(has_file_inputs: bool, size: Size, batch_size: int) -> Case:
    item_case = make_jpeg_case(size) if has_file_inputs else make_classifier_case(size)

    def make_call(thread_count: int) -> Call:
        run_batch = dvpp_engine.Session(CLASSIFIER_MODEL, threads=thread_count).run_batch
        return lambda x, out: run_batch(
            [file.data for file in x] if has_file_inputs else x, out=[out]
        )[0]

    def compute_expected_batch(x: Array, out: Array) -> None:
        item_case.get_oracle()(x[0], out)
        out[1:] = out[0]

    return Case(
        np.stack([item_case.source] * batch_size),
        make_call(2),
        {"dvpp on one thread": make_call(1)},
        compute_expected_batch,
        NORMALIZED_QUANTIZATION_STEP,
        read_fraction=item_case.read_fraction,
    )


# The target ratio and the case factory of each workload.
WORKLOADS: dict[str, tuple[float, Callable[[Size], Case]]] = {
    "W1 classifier": (4, make_classifier_case),
    "W2 CLIP": (3, make_clip_case),
    "W3 letterbox": (3, make_letterbox_case),
    "W4 NV12": (3, make_nv12_case),
    "W5 JPEG": (2, make_jpeg_case),
    "W6 boxes": (3, make_boxes_case),
}


def make_workload_row(name: str, size: Size) -> Row:
    target_ratio, make_case = WORKLOADS[name]
    # OpenCV has a fast path for a downscale by exactly 2.
    if make_case is make_letterbox_case and max(size) == 1280:
        target_ratio = 2.5
    return Row("workloads", f"{name} {size}", target_ratio, partial(make_case, size))


def list_rows() -> Iterator[Row]:
    for name, size in itertools.product(WORKLOADS, IMAGE_SIZES):
        yield make_workload_row(name, size)
        if name == "W3 letterbox" and size == SMALL_SIZE:
            yield make_workload_row(name, Size(1280, 720))
    for family, size in itertools.product(["CLIP", "ViT"], [SMALL_SIZE, FULL_HD_SIZE]):
        name = f"from_pretrained {family} {size}"
        yield Row("calls", name, 5, partial(make_pretrained_case, family, size))
    for name, size in itertools.product(list(WORKLOADS)[:3], [SMALL_SIZE, FULL_HD_SIZE]):
        make_case = partial(make_new_sizes_case, WORKLOADS[name][1], size)
        yield Row("calls", f"New sizes, {name} {size}", 1 / 1.5, make_case)
    for has_file_inputs, size, count in [
        (False, SMALL_SIZE, 64),
        (False, FULL_HD_SIZE, 16),
        (True, SMALL_SIZE, 32),
    ]:
        name = f"Two threads, {count} {'JPEGs' if has_file_inputs else 'arrays'} {size}"
        yield Row("calls", name, 1.8, partial(make_two_thread_case, has_file_inputs, size, count))
