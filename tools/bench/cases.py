"""The definition of a benchmark row, and the synthetic input images."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import dvpp_engine
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
CLASSIFIER_MODEL, LETTERBOX_MODEL = (
    ROOT / "examples" / f"{name}.onnx" for name in ("imagenet", "letterbox")
)
# The type is Any, because the peers' type stubs reject many arguments that the peers accept.
type Array = Any
# A Call takes the input and a preallocated output. It returns the result, or None if it wrote the
# result to that output.
type Call = Callable[[Array, Array], Any]
# The first word of a peer's name is its library.
type Peers = Mapping[str, Call]


class Size(NamedTuple):
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


SMALL_SIZE, FULL_HD_SIZE, ODD_SIZE, LARGE_SIZE = (
    Size(500, 375),
    Size(1920, 1080),
    Size(1013, 1351),
    Size(4032, 3024),
)
IMAGE_SIZES = [SMALL_SIZE, FULL_HD_SIZE, ODD_SIZE, LARGE_SIZE]


@dataclass(frozen=True)
class ConvertingCall:
    """A Call on a library's own input type. The conversion from an array is not timed."""

    convert_input: Callable[[Array], Any]
    call: Call

    def __call__(self, source: Array, out: Array) -> Any:
        return self.call(self.convert_input(source), out)


@dataclass
class Case:
    source: Array
    engine_call: Call
    peers: Peers
    oracle: Call | None = None  # The reference implementation. The default is the first peer.
    tolerance: float = 0  # The engine's maximum absolute error. A peer's limit is double.
    outlier_fraction: float = 0  # The fraction of elements that may exceed the tolerance.
    peer_tolerance: float = 0  # The lower bound of a peer's tolerance.
    read_fraction: float = 1  # The fraction of the source that the result depends on.

    def get_oracle(self) -> Call:
        return self.oracle or next(iter(self.peers.values()))


class Row(NamedTuple):
    table: str
    name: str
    target: float  # The required ratio of the fastest peer's time to the engine's.
    make_case: Callable[[], Case]


@cache
def _load_tile() -> Array:
    pixels: Array = cv2.imread(str(ROOT / "examples" / "rocket.jpg"), cv2.IMREAD_COLOR_RGB)
    return np.pad(pixels, [(0, len(pixels)), (0, pixels.shape[1]), (0, 0)], "symmetric")


def make_photograph(size: Size) -> Array:
    """Tiles the example photograph without scaling it, so the detail is the same at any size."""
    tile = _load_tile()
    tile_counts = size.height // tile.shape[0] + 1, size.width // tile.shape[1] + 1, 1
    return np.tile(tile, tile_counts)[: size.height, : size.width].copy()


def encode_photograph(size: Size, extension: str = ".jpg") -> Array:
    encoder_parameters = [cv2.IMWRITE_JPEG_QUALITY, 90] if extension == ".jpg" else []
    return cv2.imencode(extension, make_photograph(size)[..., ::-1], encoder_parameters)[1]


def make_nv12_frame(size: Size) -> Array:
    width, height = size.width // 2 * 2, size.height // 2 * 2
    frame: Array = cv2.cvtColor(make_photograph(Size(width, height)), cv2.COLOR_RGB2YUV_I420)
    frame[height:] = frame[height:].reshape(2, -1).T.reshape(-1, width)
    return frame


def allocate_array(shape: tuple[int, ...], dtype: Any) -> Array:
    """The data starts 16 bytes past a cache line, as in NumPy's large arrays, for every caller."""
    byte_count = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.empty(byte_count + 64, np.uint8)
    return memory[(16 - memory.ctypes.data) % 64 :][:byte_count].view(dtype).reshape(shape)


@cache
def get_scratch_buffer(shape: tuple[int, ...], dtype: Any = np.uint8, _key: int = 0) -> Array:
    """Returns a peer's cached intermediate buffer. `_key` distinguishes buffers of one shape."""
    return allocate_array(shape, dtype)


def make_engine_call(
    model: Any, wrap_input: Callable[[Array], Any] = lambda x: x, **options: object
) -> Call:
    run_session = dvpp_engine.Session(model, **{"threads": 1, **options}).run
    return lambda x, out: run_session([wrap_input(x)], out=[out])[0]
