"""The ctypes binding of native.cc."""

import ctypes
import os
from collections.abc import Sequence
from ctypes import c_char_p, c_int64, c_void_p
from pathlib import Path

import dvpp_engine
from cases import ROOT, Array

_library = ctypes.CDLL(str(ROOT / "build" / "release" / "lib" / "libbench_native.so"))
_library.NormalizeToPlanes.argtypes = [c_void_p, *[c_int64] * 4, c_void_p, *[c_int64] * 2, c_void_p]
_library.ConvertToTensorWithOpenCv.argtypes = [c_void_p, c_int64, c_int64, c_void_p]
_library.RunPlan.argtypes = [c_void_p, c_void_p, c_void_p, c_int64, c_void_p, c_void_p]
_library.CreatePlan.restype = _library.RunPlan.restype = c_char_p

_plugin = ctypes.CDLL(dvpp_engine.get_library_path())
_plugin.DvppGetApi.restype = c_void_p
_api = c_void_p(_plugin.DvppGetApi(1))

disable_targets_above_avx2 = _library.DisableTargetsAboveAvx2


class Normalizer:
    """The last step of a peer: (pixel / 255 - mean) / std into float32 planes, in one SIMD pass."""

    def __init__(self, mean: Sequence[float], std: Sequence[float]) -> None:
        scale_offset_pairs = [
            (1 / 255 / channel_std, -channel_mean / channel_std)
            for channel_mean, channel_std in zip(mean, std, strict=True)
        ]
        self._coefficients = (ctypes.c_float * 6)(
            *(value for pair in scale_offset_pairs for value in pair)
        )

    def __call__(self, image: Array, out: Array) -> None:
        """`image` is uint8 [H, W, 1, 3 or 4] and `out` is [3, H, W], each with contiguous rows."""
        plane_stride, row_stride, _ = out.strides
        source = image.ctypes.data, *image.shape, image.strides[0]
        output_arguments = out.ctypes.data, plane_stride // 4, row_stride // 4
        _library.NormalizeToPlanes(*source, *output_arguments, self._coefficients)


def convert_to_tensor_with_opencv(image: Array, out: Array) -> None:
    _library.ConvertToTensorWithOpenCv(image.ctypes.data, *image.shape[:2], out.ctypes.data)


class CPlan:
    """A model with one input and one output, run through the C ABI on one thread."""

    def __init__(self, model: Path) -> None:
        self._plan = c_void_p()
        if error := _library.CreatePlan(_api, os.fsencode(model), ctypes.byref(self._plan)):
            raise RuntimeError(f"CreatePlan failed for {model}: {error.decode()}")

    def __del__(self) -> None:
        _library.ReleasePlan(_api, self._plan)

    def __call__(self, source: Array, out: Array) -> None:
        tensor_arguments = source.ctypes.data, source.ndim, source.ctypes.shape
        if error := _library.RunPlan(_api, self._plan, *tensor_arguments, out.ctypes.data):
            raise RuntimeError(f"RunPlan failed for shape {source.shape}: {error.decode()}")
