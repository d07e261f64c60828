"""Rewrites data/ from the oracles. Run `python -m tests.goldens.generate` at the repository root.

Nothing in this package may import or run the engine: the cases are its independent check.
"""

from collections import Counter

import cv2

from . import color, crop, filters, jpeg, onnx_ops, onnx_resize, preload, resize, tensor, tone, warp
from .case import DATA_DIRECTORY, PRELOAD_CASES_PATH, write_cases

GENERATOR_MODULES = (
    color,
    crop,
    filters,
    jpeg,
    onnx_ops,
    onnx_resize,
    preload,
    resize,
    tensor,
    tone,
    warp,
)


def main():
    # Selects OpenCV's unoptimized code paths, so that rounding depends less on the CPU.
    cv2.setUseOptimized(False)
    cv2.setNumThreads(1)

    cases = [case for generator in GENERATOR_MODULES for case in generator.generate_cases()]
    duplicate_names = [
        name for name, count in Counter(case.name for case in cases).items() if count > 1
    ]
    assert not duplicate_names, f"case names {duplicate_names} repeat, expected unique names"

    DATA_DIRECTORY.mkdir(exist_ok=True)
    for stale_path in DATA_DIRECTORY.glob("*.npz"):
        stale_path.unlink()
    ops = {case.op for case in cases}
    for op in ops:
        write_cases(DATA_DIRECTORY / f"{op}.npz", [case for case in cases if case.op == op])
    PRELOAD_CASES_PATH.parent.mkdir(exist_ok=True)
    write_cases(PRELOAD_CASES_PATH, list(preload.generate_calls()))
    print(f"{len(cases)} cases for {len(ops)} ops")


if __name__ == "__main__":
    main()
