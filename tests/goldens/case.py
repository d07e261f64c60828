"""Golden cases and the files that hold them. This module imports only NumPy.

data/<Op>.npz has two members: `pool`, the bytes of every distinct array, and `manifest`, a JSON
list of cases whose arrays point into the pool. One member per array would cost more in headers
than most of these arrays hold.
"""

import json
import math
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

DATA_DIRECTORY = Path(__file__).parent / "data"
PRELOAD_CASES_PATH = (
    DATA_DIRECTORY / "preload" / "calls.npz"
)  # The ops of preload files, which are not graph ops.


@dataclass(frozen=True, eq=False)
class Case:
    name: str  # The unique name, in the form "<op>/<label>".
    op: str
    inputs: list[np.ndarray | None]  # The inputs in port order. None is an omitted input.
    # A value is a number, string, list, np.dtype or np.ndarray. Absent attributes use defaults.
    attrs: dict[str, Any]
    layout: str  # The declared layout of input 0: NHWC, NCHW or ND. Rank 3 omits the N.
    expected: list[np.ndarray]  # The expected outputs, with the exact dtypes and shapes.
    tolerance: float  # The maximum absolute difference.
    oracle: str
    decode_result: bool = False  # Whether the output is a JPEG and `expected` its HWC pixels.


def load_cases() -> list[Case]:
    return [case for path in sorted(DATA_DIRECTORY.glob("*.npz")) for case in read_cases(path)]


def read_cases(path: Path) -> list[Case]:
    with np.load(path) as file:
        manifest, pool = file["manifest"].tobytes(), file["pool"].tobytes()

    def decode_item(item):
        if item.keys() == {"$dtype"}:
            return np.dtype(item["$dtype"])
        if item.keys() == {"$array"}:
            dtype, shape, offset = item["$array"]
            return np.frombuffer(pool, dtype, math.prod(shape), offset).reshape(shape).copy()
        return item

    return [Case(**fields) for fields in json.loads(manifest, object_hook=decode_item)]


def write_cases(path: Path, cases: list[Case]) -> None:
    pool = bytearray()

    def encode_item(item):
        if isinstance(item, np.dtype):
            return {"$dtype": item.name}
        if not isinstance(item, np.ndarray):
            raise TypeError(
                f"a case cannot hold a {type(item).__name__}, expected a JSON value, "
                "np.dtype or np.ndarray"
            )
        data = item.tobytes()
        if data not in pool:
            pool.extend(data)
        return {"$array": [item.dtype.name, item.shape, pool.find(data)]}

    manifest = json.dumps([vars(case) for case in cases], default=encode_item).encode()
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in (("manifest", manifest), ("pool", pool)):
            member = zipfile.ZipInfo(f"{name}.npy")  # A fixed date keeps the file reproducible.
            member.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(member, "w") as stream:
                np.save(stream, np.frombuffer(data, np.uint8))
