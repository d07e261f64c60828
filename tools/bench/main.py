"""Times dvpp_engine against the fastest peers that give the same result."""

import argparse
import itertools
import math
import random
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import filters
import graphs
import native
import ops
import report
import workloads
from cases import Row, Size
from file_suites import SUITES, Suite, SuiteResult, find_largest_file, measure_suite
from hosts import measure_hosts
from image_files import FileKind, ImageFile, load_files
from single_op import ImageFormat
from timing import Result, WrongResultError, measure_row

PEER_LIBRARIES = [
    *("opencv", "torch", "torchvision", "fast_image_resize", "kornia-rs", "pillow", "libvips"),
    *("simplejpeg", "spng", "ort", "transformers", "numpy"),
]


def generate_random_rows(seed: int) -> Iterator[Row]:
    """Image sizes range from 200 pixels per side to 12 megapixels."""
    generator = random.Random(seed)

    def generate_size() -> Size:
        width = round(200 * 20 ** generator.random())
        height = round(width * 2 ** generator.uniform(-1.2, 1.2))
        return Size(width, height) if 200 <= height <= 12e6 / width else generate_size()

    def generate_format() -> ImageFormat:
        channels = generator.choice([1, 3, 3, 4])
        is_planar = channels > 1 and generator.random() < 0.3
        dtype = generator.choice(["uint8", "uint8", "float32"])
        return ImageFormat(generate_size(), channels, dtype, is_planar)

    resize_modes = [*filters.INTERPOLATION_FLAGS] * 2
    while True:
        candidates = [
            *(workloads.make_workload_row(name, generate_size()) for name in workloads.WORKLOADS),
            *(
                filters.make_resize_row(mode, generate_size(), generate_format())
                for mode in resize_modes
            ),
            *(filters.make_warp_row(kind, generate_format()) for kind in ("affine", "perspective")),
            filters.make_blur_row(generator.choice([3, 5, 7, 9, 13, 23]), generate_format()),
            *(
                ops.make_op_row(name, generate_size())
                for name in generator.sample(list(ops.OP_CASE_FACTORIES), 4)
            ),
        ]
        yield generator.choice(candidates)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tools/dev bench", description=__doc__, allow_abbrev=False)
    add_argument = parser.add_argument
    add_argument(
        "patterns", nargs="*", metavar="PATTERN", help="regular expressions for the rows to run"
    )
    add_argument(
        "--images",
        nargs="+",
        action="extend",
        type=Path,
        default=[],
        metavar="PATH",
        help="JPEG and PNG files, or directories of them; by default, generated files",
    )
    add_argument(
        "--peers", default=",".join(PEER_LIBRARIES), help="the peers to time (default: %(default)s)"
    )
    add_argument(
        "--sweep", type=int, metavar="N", help="run N random shapes, and list the worst first"
    )
    add_argument("--seed", type=int, default=0, help="the random seed of --sweep")
    add_argument("--avx2", action="store_true", help="limit the engine and the peers to AVX2")
    add_argument("--write", action="store_true", help="write the results to docs/performance.md")
    arguments = parser.parse_args()
    arguments.peers = {name.strip() for name in arguments.peers.lower().split(",")}
    if unknown_peers := arguments.peers - set(PEER_LIBRARIES):
        parser.error(
            f"--peers has {', '.join(sorted(unknown_peers))}, expected some of {PEER_LIBRARIES}"
        )
    if missing_paths := [str(path) for path in arguments.images if not path.exists()]:
        parser.error(
            f"--images has {', '.join(missing_paths)}, expected existing files or directories"
        )
    is_partial = arguments.patterns or arguments.sweep or arguments.peers != set(PEER_LIBRARIES)
    if arguments.write and (is_partial or arguments.avx2):
        parser.error("--write requires a full run, without PATTERN, --peers, --sweep or --avx2")
    try:
        arguments.pattern = re.compile("|".join(arguments.patterns), re.IGNORECASE)
    except re.error as error:
        parser.error(f"PATTERN is not a valid regular expression: {error.pattern!r}: {error}")
    return arguments


def is_selected(arguments: argparse.Namespace, table: str, name: str) -> bool:
    return bool(arguments.pattern.search(name) or arguments.pattern.fullmatch(table))


def select_rows(arguments: argparse.Namespace) -> list[Row]:
    rows: Iterator[Row] = (
        row for module in (workloads, filters, ops, graphs) for row in module.list_rows()
    )
    if arguments.sweep:
        # The count is bounded because a pattern may match no row.
        rows = itertools.islice(generate_random_rows(arguments.seed), 100 * arguments.sweep)
    rows = (row for row in rows if is_selected(arguments, row.table, row.name))
    if arguments.avx2:
        rows = (
            row._replace(table="avx2", target=2) if re.match("W[1-4] ", row.name) else row
            for row in rows
        )
        if not arguments.patterns:
            rows = (row for row in rows if row.table == "avx2")
    return list(itertools.islice(rows, arguments.sweep))


def select_suites(arguments: argparse.Namespace) -> list[Suite]:
    if arguments.sweep or (arguments.avx2 and not arguments.patterns):
        return []
    return [suite for suite in SUITES if is_selected(arguments, "files", suite.name)]


class Runner:
    """Measures and prints results, and counts each WrongResultError without stopping."""

    def __init__(self, libraries: set[str]) -> None:
        self._libraries = {"dvpp", *libraries}
        self.error_count = 0

    def _report_error(self, name: str, error: WrongResultError) -> None:
        print(f"{name}: WRONG RESULT: {error}", flush=True)
        self.error_count += 1

    def run_suites(self, suites: Sequence[Suite], files: Sequence[ImageFile]) -> list[SuiteResult]:
        results = []
        for suite in suites:
            if not any(file.kind == suite.kind for file in files):
                print(
                    f"{suite.name}: skipped, because --images has no such file ({suite.kind.name})"
                )
                continue
            try:
                results.append(measure_suite(suite, files, self._libraries))
                print(report.format_suite_lines(results[-1]), flush=True)
            except WrongResultError as error:
                self._report_error(suite.name, error)
        return results

    def run_rows(self, rows: Sequence[Row]) -> list[Result]:
        results = []
        if rows:
            print(report.TERMINAL_HEADER)
        for row in rows:
            try:
                results.append(measure_row(row, self._libraries))
                print(report.format_line(results[-1]), flush=True)
            except WrongResultError as error:
                self._report_error(row.name, error)
        return results

    def run_hosts(self, jpeg: ImageFile) -> str:
        try:
            table = report.format_markdown(measure_hosts(jpeg))
        except WrongResultError as error:
            self._report_error("hosts", error)
            return ""
        print(f"\n{table}")
        return table


def select_host_file(files: Sequence[ImageFile]) -> ImageFile:
    """Returns the largest baseline JPEG without an orientation, or else a generated one."""
    candidates = [
        file for file in files if file.kind == FileKind.BASELINE_JPEG and not any(file.orientation)
    ]
    return find_largest_file(candidates) if candidates else select_host_file(load_files([]))


def print_summary(results: Sequence[Result], should_list_all_rows: bool) -> None:
    timed_results = [result for result in results if not math.isnan(result.target_fraction)]
    timed_results.sort(key=lambda result: result.target_fraction)
    results_below_target = [result for result in timed_results if result.target_fraction < 1]
    print(
        f"\n{len(timed_results) - len(results_below_target)} of {len(timed_results)} rows "
        "meet their target."
    )
    print(
        *map(report.format_line, timed_results if should_list_all_rows else results_below_target),
        sep="\n",
    )


def main() -> None:
    arguments = parse_arguments()
    cv2.setNumThreads(1)
    if arguments.avx2:
        native.disable_targets_above_avx2()
    suites, rows = select_suites(arguments), select_rows(arguments)
    should_measure_hosts = arguments.pattern.search("hosts") and not (
        arguments.sweep or arguments.avx2
    )
    if not (suites or rows or should_measure_hosts):
        sys.exit(f"no row matches {arguments.patterns}, expected PATTERN to match a row or suite")
    files = load_files(arguments.images) if suites or should_measure_hosts else []
    if arguments.images and suites and not files:
        sys.exit(
            "--images has no gray, RGB or RGBA file in JPEG or PNG format: "
            + ", ".join(map(str, arguments.images))
        )

    runner = Runner(arguments.peers)
    suite_results, results = runner.run_suites(suites, files), runner.run_rows(rows)
    hosts_table = runner.run_hosts(select_host_file(files)) if should_measure_hosts else ""
    if results:
        print_summary(results, bool(arguments.sweep))
    if runner.error_count:
        sys.exit(f"{runner.error_count} rows gave a wrong result, expected 0")
    if arguments.write:
        report.write_tables(report.format_tables(suite_results, results) | {"hosts": hosts_table})
        report.draw_chart(
            suite_results, [result for result in results if result.row.table == "workloads"]
        )
        print(f"\nFor README.md:\n\n{report.format_readme_tables(suite_results, results)}")


if __name__ == "__main__":
    main()
