"""Formats results for the terminal, and as the tables and the chart of docs/performance.md."""

import math
import re
from collections.abc import Sequence

from cases import FULL_HD_SIZE, ROOT
from file_suites import SuiteResult
from peers import LazyModule
from timing import Comparison, Result

PERFORMANCE_PAGE_PATH = ROOT / "docs" / "performance.md"
ROW_COLUMNS = ["Work", "Ours", "Floor", "Peer", "Ratio", "Target", "Met", "Fastest peer"]
SUITE_COLUMNS = ["Work", "Files", "Geometric mean", "Minimum", "Target", "Met"]
FILE_COLUMNS = ["Work", "File", "Ours", "Peer", "Ratio", "Fastest peer"]
_LINE_FORMAT = "{:54}{:>16}{:>14}{:>16}{:>14}{:>7} {:4}{}"
TERMINAL_HEADER = f"Microseconds, hot / cold.\n{_LINE_FORMAT.format(*ROW_COLUMNS)}"


def format_cells(result: Result) -> list[str]:
    row, hot_comparison, cold_comparison, copy_times, _ = result
    times = (
        (hot_comparison.engine_time, cold_comparison.engine_time),
        copy_times,
        (hot_comparison.peer, cold_comparison.peer),
    )
    target_fraction = result.target_fraction
    return [
        row.name,
        *("{:.0f} / {:.0f}".format(*pair) for pair in times),
        f"{hot_comparison.ratio:.2f} / {cold_comparison.ratio:.2f}",
        f"{row.target:.2g}",
        "" if math.isnan(target_fraction) else "yes" if target_fraction >= 1 else "NO",
        " / ".join(dict.fromkeys([hot_comparison.peer_name, cold_comparison.peer_name])),
    ]


def format_line(result: Result) -> str:
    mismatched_names = ", ".join(result.mismatched_peers)
    note = f" (different result: {mismatched_names})" if mismatched_names else ""
    return _LINE_FORMAT.format(*format_cells(result)) + note


def format_comparison(comparison: Comparison) -> list[str]:
    engine_time, peer_time, peer_name = comparison
    return [f"{engine_time:.0f}", f"{peer_time:.0f}", f"{comparison.ratio:.2f}", peer_name]


def format_suite_cells(result: SuiteResult) -> list[str]:
    suite = result.suite
    return [
        suite.name,
        str(len(result.comparisons)),
        f"{result.mean_ratio:.2f}",
        f"{result.min_ratio:.2f}",
        f"{suite.target:g}" + (f", each {suite.min_target:g}" if suite.min_target else ""),
        "" if math.isnan(result.mean_ratio) else "yes" if result.meets_target else "NO",
    ]


def format_suite_lines(result: SuiteResult) -> str:
    title = "{}: {} files, geometric mean {}, minimum {}, target {} {}"
    lines = [
        "  {:48}{:>9}{:>9}{:>7}  {}".format(name, *format_comparison(comparison))
        for name, comparison in result.comparisons.items()
    ]
    return "\n".join([title.format(*format_suite_cells(result)), *lines])


def format_markdown(rows: Sequence[Sequence[str]]) -> str:
    """Formats `rows` as a Markdown table whose numeric columns are right-aligned."""
    separator = ["--:" if cell[:1].isdigit() else "---" for cell in rows[1]]
    return "".join(f"| {' | '.join(row)} |\n" for row in [rows[0], separator, *rows[1:]])


def format_tables(suites: Sequence[SuiteResult], results: Sequence[Result]) -> dict[str, str]:
    tables = {
        "files": [SUITE_COLUMNS, *map(format_suite_cells, suites)],
        "each-file": [FILE_COLUMNS],
    }
    for suite, comparisons in suites:
        for name, comparison in comparisons.items():
            tables["each-file"].append([suite.name, name, *format_comparison(comparison)])
    for result in results:
        tables.setdefault(result.row.table, [ROW_COLUMNS]).append(format_cells(result))
    return {name: format_markdown(rows) for name, rows in tables.items()}


def format_readme_tables(suites: Sequence[SuiteResult], results: Sequence[Result]) -> str:
    """Formats the rows that README.md repeats: the file suites, and the workloads at 1080p."""
    file_rows = [["Job", "Files", "Geometric mean", "Minimum"]] + [
        [
            result.suite.name,
            str(len(result.comparisons)),
            f"{result.mean_ratio:.1f}x",
            f"{result.min_ratio:.1f}x",
        ]
        for result in suites
    ]
    workloads = [result for result in results if result.row.table == "workloads"]
    workload_table_rows = [["Job", "Ours", "Fastest peer with the same result", "Ratio"]] + [
        [
            row.name,
            f"{hot_comparison.engine_time:.0f} µs",
            f"{hot_comparison.peer:.0f} µs ({hot_comparison.peer_name})",
            f"{hot_comparison.ratio:.1f}x",
        ]
        for row, hot_comparison, *_ in workloads
        if row.name.endswith(str(FULL_HD_SIZE))
    ]
    range_lines = []
    for table in "workloads", "onnx-runtime":
        ratios = [result.hot.ratio for result in results if result.row.table == table]
        range_lines.append(f"Hot ratios in {table}: {min(ratios):.1f}x to {max(ratios):.1f}x")
    return "\n".join(
        [format_markdown(file_rows), format_markdown(workload_table_rows), *range_lines]
    )


def draw_chart(suites: Sequence[SuiteResult], workloads: Sequence[Result]) -> None:
    # Each panel has its title, its rows' labels and targets, and two series of ratios.
    panels = [
        (
            "From files",
            [(result.suite.name, result.suite.target) for result in suites],
            {
                "geometric mean": [result.mean_ratio for result in suites],
                "minimum": [result.min_ratio for result in suites],
            },
        ),
        (
            "Workloads",
            [(result.row.name, result.row.target) for result in workloads],
            {
                "hot": [result.hot.ratio for result in workloads],
                "cold": [result.cold.ratio for result in workloads],
            },
        ),
    ]
    plot_settings = {"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9}
    LazyModule("matplotlib").rcParams.update(plot_settings)
    row_counts = [len(rows) for _, rows, _ in panels]
    figure_size = 8, 0.27 * sum(row_counts) + 1.6
    figure = LazyModule("matplotlib.figure").Figure(figure_size, layout="constrained")
    all_axes = figure.subplots(len(panels), sharex=True, height_ratios=row_counts)
    for axes, (title, rows, series) in zip(all_axes, panels, strict=True):
        positions = range(len(rows))
        for label, shift, color in zip(series, (-0.2, 0.2), ("#e08a3c", "#3c78b4"), strict=True):
            offsets = [y + shift for y in positions]
            bars = axes.barh(offsets, series[label], 0.4, color=color, label=label)
            axes.bar_label(bars, fmt="%.1f", padding=3, fontsize=7)
        labels, targets = zip(*rows, strict=True)
        axes.scatter(targets, positions, 200, "black", marker="|", label="target")
        axes.set_yticks(positions, labels)
        axes.set(title=title, ylim=(len(rows) - 0.4, -0.6))
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(loc="lower left", bbox_to_anchor=(1, 0))
    all_axes[-1].set_xlabel("Speedup over the fastest peer")
    figure.savefig(
        PERFORMANCE_PAGE_PATH.with_suffix(".svg"), metadata=dict.fromkeys(["Creator", "Date"])
    )


def write_tables(tables: dict[str, str]) -> None:
    """Each table replaces the text between <!-- its name --> and <!-- end -->."""
    page_text = PERFORMANCE_PAGE_PATH.read_text()
    for name, table in tables.items():
        match = re.search(f"<!-- {name} -->\n(.*?)<!-- end -->", page_text, re.DOTALL)
        if not match:
            raise SystemExit(
                f"{PERFORMANCE_PAGE_PATH} has no <!-- {name} --> followed by <!-- end -->"
            )
        page_text = f"{page_text[: match.start(1)]}\n{table}\n{page_text[match.end(1) :]}"
    PERFORMANCE_PAGE_PATH.write_text(page_text)
