"""Includes follow one order of directories, and shared headers expose no third-party types."""

import graphlib
import re
from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]

# A file may include headers from its own directory and from those listed before it.
DIRECTORY_ORDER = [
    "kernels/base",
    "kernels/ir",
    "kernels/codec/jpeg",
    "kernels/codec",
    "kernels/codec/png",
    "kernels/reference",
    "kernels/opencv",
    "kernels/fused/pass",
    "kernels/fused/simd",
    "kernels/fused/stage",
    "kernels/fused/source",
    "kernels/fused/pipeline",
    "kernels/fused/compile",
    "kernels/fused",
    "kernels/ascend",
    "engine/json",
    "engine/cann",
    "engine/graph",
    "engine/lowering",
    "engine/ops",
    "engine/op_info",
    "engine/check",
    "engine/partition",
    "engine/runtime",
    "engine/backends",
    "proto",
    "engine/report",
    "engine/import",
    "engine/import/onnx",
    "engine/import/ge",
    "engine/import/single_op",
    "engine/recipe",
    "engine/export",
    "engine/loader",
    "engine/preload",
    "engine/plugin",
    "engine/ort",
    "engine/client",
    "engine/ge",
    "engine/python",
    "tools/cli",
    "tools/bench",
]
HOST_DIRECTORIES = {"engine/client", "engine/ge", "engine/python", "tools/cli", "tools/bench"}


class Include(NamedTuple):
    file: PurePosixPath
    header: PurePosixPath


SOURCE_FILES = [
    PurePosixPath(path.relative_to(ROOT))
    for top_directory in ("kernels", "proto", "engine", "tools")
    for path in (ROOT / top_directory).rglob("*")
    if path.suffix in (".h", ".cc")
]


def list_includes(opening_delimiter):
    pattern = re.compile(rf'^\s*#\s*include\s*{opening_delimiter}(.+?)[">]', re.MULTILINE)
    return [
        Include(file, PurePosixPath(header))
        for file in SOURCE_FILES
        for header in pattern.findall((ROOT / file).read_text())
    ]


PROJECT_INCLUDES = list_includes('"')
EXTERNAL_INCLUDES = list_includes("<")


def test_every_directory_is_in_the_order():
    assert sorted({str(file.parent) for file in SOURCE_FILES}) == sorted(DIRECTORY_ORDER)


def test_includes_follow_the_order():
    assert len(PROJECT_INCLUDES) > 300
    for file, header in PROJECT_INCLUDES:
        allowed_directories = DIRECTORY_ORDER[: DIRECTORY_ORDER.index(str(file.parent)) + 1]
        assert str(header.parent) in allowed_directories, (
            f"{file} includes {header}, expected a header in {allowed_directories}"
        )


def test_hosts_use_the_engine_only_through_the_c_abi():
    """The command also uses the utilities of kernels/base, and the messages of the C ABI."""
    for file, header in PROJECT_INCLUDES:
        if str(file.parent) in HOST_DIRECTORIES and str(header) != "engine/plugin/dvpp_plugin.h":
            allowed_directories = [str(file.parent), "engine/client"]
            if str(file.parent) == "tools/cli":
                allowed_directories += ["kernels/base", "proto"]
            assert str(header.parent) in allowed_directories, (
                f"{file} includes {header}, expected a header in {allowed_directories}"
            )


def test_device_independent_code_does_not_include_the_ascend_backend():
    includes_by_file = defaultdict(set)
    for file, header in PROJECT_INCLUDES:
        includes_by_file[file].add(header)
    directories = "engine/check", "engine/partition", "engine/runtime", "engine/report"
    pending_files = [file for file in SOURCE_FILES if str(file.parent) in directories]
    visited_files = set(pending_files)
    assert pending_files
    while pending_files:
        file = pending_files.pop()
        for header in includes_by_file[file] - visited_files:
            assert not header.is_relative_to("kernels/ascend"), (
                f"{file} includes {header}, expected no header of kernels/ascend"
            )
            visited_files.add(header)
            pending_files.append(header)


def test_headers_have_no_include_cycle():
    sorter = graphlib.TopologicalSorter()
    for file, header in PROJECT_INCLUDES:
        sorter.add(file, header)
    assert list(sorter.static_order())  # static_order raises CycleError for a cycle.


def test_shared_headers_expose_no_third_party_types():
    shared_header_pattern = re.compile(
        r"(kernels/(base|ir)|engine/(graph|lowering|ops|partition|runtime))/.*\.h"
    )
    third_party_pattern = re.compile(r"opencv2/|hwy/|google/|proto/|onnxruntime|nlohmann/")
    for file, header in PROJECT_INCLUDES + EXTERNAL_INCLUDES:
        is_exposed = shared_header_pattern.match(str(file)) and third_party_pattern.match(
            str(header)
        )
        assert not is_exposed, (
            f"{file} includes {header}, expected no third-party header in a shared header"
        )
