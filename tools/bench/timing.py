"""Checks each implementation of a case against the oracle, and times them interleaved."""

import itertools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from time import perf_counter
from typing import Any, NamedTuple

import cv2
import numpy as np
from cases import Array, Call, Case, ConvertingCall, Row, allocate_array, get_scratch_buffer

COLD_POOL_BYTES = 256 << 20
SAMPLE_SECONDS = 0.002
ROW_SECONDS = 0.2  # The hot rounds and the cold rounds each have this time budget.
MIN_ROUND_COUNT, MAX_ROUND_COUNT = 3, 15
ROTATION_SECONDS = 4  # The time budget of a set of files.
# A peer is excluded if its trial time exceeds the fastest peer's by more than this factor.
MAX_PEER_SLOWDOWN = 1.5
# Each mode is the arguments of setUseIPP and setUseIPP_NotExact. The fastest correct mode is timed.
IPP_MODES = [(True, False), (True, True), (False, False)]


class Implementation(NamedTuple):
    name: str
    call: Call
    out: Array
    ipp_mode: tuple[bool, bool] = IPP_MODES[0]

    def set_ipp_mode(self) -> None:
        cv2.ipp.setUseIPP(self.ipp_mode[0])
        cv2.ipp.setUseIPP_NotExact(self.ipp_mode[1])

    def compute_result(self, source: Array) -> Array:
        self.set_ipp_mode()
        self.out.fill(77)  # The sentinel value exposes elements that the call does not write.
        result = self.call(source, self.out)
        return self.out if result is None else np.asarray(result)


class Timer:
    """Times one implementation on any of a list of sources."""

    def __init__(self, implementation: Implementation, sources: Sequence[Array]) -> None:
        self._implementation = implementation
        self._call = call = implementation.call
        self._inputs: Sequence[Any] = sources
        if isinstance(call, ConvertingCall):
            self._call, self._inputs = call.call, [call.convert_input(source) for source in sources]

    def time_calls(self, indices: Iterator[int], call_count: int = 1) -> float:
        """Returns the mean seconds per call, on the sources at the next `call_count` indices."""
        self._implementation.set_ipp_mode()
        call, out = self._call, self._implementation.out
        inputs = [self._inputs[index] for index in itertools.islice(indices, call_count)]
        start_time = perf_counter()
        for source in inputs:
            call(source, out)
        return (perf_counter() - start_time) / call_count

    def estimate_seconds(self, indices: Iterator[int]) -> float:
        samples = [self.time_calls(indices)]
        while len(samples) < 5 and sum(samples) < 0.01:
            samples.append(self.time_calls(indices))
        return min(samples)


class Comparison(NamedTuple):
    """Times are in microseconds. With no peer, `peer` is NaN."""

    engine_time: float
    peer: float
    peer_name: str

    @property
    def ratio(self) -> float:
        return self.peer / self.engine_time


class Result(NamedTuple):
    row: Row
    hot: Comparison
    cold: Comparison
    copy_times: tuple[float, float]  # The copy baseline in microseconds, hot and cold.
    mismatched_peers: list[str]

    @property
    def target_fraction(self) -> float:
        """The fraction is at least 1 if the target is met hot and cold, and NaN with no peer."""
        return min(self.hot.ratio, self.cold.ratio) / self.row.target


class WrongResultError(Exception):
    pass


def is_close(actual: Array, expected: Array, tolerance: float, outlier_fraction: float = 0) -> bool:
    if actual.size != expected.size:
        return False
    actual = actual.reshape(expected.shape)
    errors = np.maximum(actual, expected) - np.minimum(actual, expected)
    return bool(np.count_nonzero(errors <= tolerance) >= (1 - outlier_fraction) * errors.size)


def make_copy_baseline(read_fraction: float) -> Call:
    """Reads as many bytes as the result depends on and writes the output, with no arithmetic."""

    def copy_bytes(source: Array, out: Array) -> None:
        source_bytes = source.reshape(-1).view(np.uint8)[: int(read_fraction * source.nbytes)]
        output_bytes = out.reshape(-1).view(np.uint8)
        copy_size = min(source_bytes.size, output_bytes.size)
        output_bytes[:copy_size] = source_bytes[:copy_size]
        if source_bytes.size > copy_size:
            source_bytes[copy_size:].max()
        output_bytes[copy_size:] = 0

    return copy_bytes


def select_implementations(
    case: Case, libraries: Collection[str]
) -> tuple[list[Implementation], list[str]]:
    """Returns the engine and then the competitive peers, and the names of mismatched peers."""
    source = case.source
    first_result = case.engine_call(source, None)

    def make_implementation(name: str, call: Call) -> Implementation:
        return Implementation(name, call, allocate_array(first_result.shape, first_result.dtype))

    engine = make_implementation("engine", case.engine_call)
    expected = make_implementation("oracle", case.get_oracle()).compute_result(source).copy()
    if not is_close(engine.compute_result(source), expected, case.tolerance, case.outlier_fraction):
        raise WrongResultError(
            f"the error exceeds the tolerance of {case.tolerance:.3g} "
            f"for more than outlier_fraction ({case.outlier_fraction:.3g}) of the elements"
        )

    tolerance = max(2 * case.tolerance, case.peer_tolerance)
    trials, mismatched_peers = [], []
    for name, call in case.peers.items():
        library = name.split()[0].lower()
        if library not in libraries:
            continue
        peer = make_implementation(name, call)
        ipp_modes = IPP_MODES if library == "opencv" else IPP_MODES[:1]
        variant_trials = [
            (Timer(variant, [source]).estimate_seconds(itertools.repeat(0)), variant)
            for variant in (peer._replace(ipp_mode=mode) for mode in ipp_modes)
            if is_close(variant.compute_result(source), expected, tolerance, case.outlier_fraction)
        ]
        if variant_trials:
            trials.append(min(variant_trials, key=lambda trial: trial[0]))
        else:
            mismatched_peers.append(name)
    max_seconds = MAX_PEER_SLOWDOWN * min((seconds for seconds, _ in trials), default=0)
    return [engine, *(peer for seconds, peer in trials if seconds <= max_seconds)], mismatched_peers


def compare_times(
    implementations: Sequence[Implementation], seconds: Sequence[float]
) -> Comparison:
    engine_timing, *peer_timings = [
        (call_seconds * 1e6, implementation.name)
        for implementation, call_seconds in zip(implementations, seconds, strict=True)
    ]
    return Comparison(engine_timing[0], *min(peer_timings, default=(math.nan, "none")))


def clamp_round_count(round_count: float) -> int:
    return min(max(int(round_count), MIN_ROUND_COUNT), MAX_ROUND_COUNT)


def time_interleaved(timers: Sequence[Timer], indices: Iterator[int]) -> list[float]:
    """Returns each timer's minimum seconds per call, because contention only adds time."""
    estimated_seconds = [timer.estimate_seconds(indices) for timer in timers]
    call_counts = [math.ceil(SAMPLE_SECONDS / estimate) for estimate in estimated_seconds]
    round_seconds = float(np.dot(estimated_seconds, np.add(call_counts, 1)))
    min_seconds = [math.inf] * len(timers)
    for _ in range(clamp_round_count(ROW_SECONDS / round_seconds)):
        for i, timer in enumerate(timers):
            if (
                estimated_seconds[i] < 0.01
            ):  # A warm-up call reloads the output buffer into the cache.
                timer.time_calls(indices)
            min_seconds[i] = min(min_seconds[i], timer.time_calls(indices, call_counts[i]))
    return min_seconds


def replicate_source(source: Array) -> list[Array]:
    """Returns copies that together exceed the caches, all at the same offset in a cache line."""
    stride = -(-source.nbytes // 64) * 64 // source.itemsize
    copy_count = max(COLD_POOL_BYTES // source.nbytes, 3)
    pool = allocate_array((copy_count, stride), source.dtype)[:, : source.size]
    pool[:] = source.reshape(-1)
    return [buffer.reshape(source.shape) for buffer in pool]


def measure_row(row: Row, libraries: Collection[str]) -> Result:
    get_scratch_buffer.cache_clear()
    case = row.make_case()
    sources = replicate_source(case.source)
    case.source = sources[-1]
    implementations, mismatched_peers = select_implementations(case, libraries)
    out = implementations[0].out
    copy_call = make_copy_baseline(case.read_fraction)
    baseline = Implementation("copy", copy_call, allocate_array(out.shape, out.dtype))
    timers = [Timer(implementation, sources) for implementation in (baseline, *implementations)]
    hot_copy_seconds, *hot_seconds = time_interleaved(timers, itertools.repeat(-1))
    cold_copy_seconds, *cold_seconds = time_interleaved(
        timers, itertools.cycle(range(len(sources)))
    )
    comparisons = (
        compare_times(implementations, hot_seconds),
        compare_times(implementations, cold_seconds),
    )
    return Result(
        row, *comparisons, (hot_copy_seconds * 1e6, cold_copy_seconds * 1e6), mismatched_peers
    )


def measure_in_rotation(cases: Mapping[str, Case], libraries: Collection[str]) -> list[Comparison]:
    """Times one call per case in rotation, so the branch predictor cannot adapt to an input."""
    selections = []
    for name, case in cases.items():
        try:
            selections.append(select_implementations(case, libraries)[0])
        except WrongResultError as error:
            raise WrongResultError(f"{name}: {error}") from error
    # Each implementation runs on all cases before the next one starts.
    schedule = sorted(
        (
            (index, implementation)
            for index, selection in enumerate(selections)
            for implementation in selection
        ),
        key=lambda entry: entry[1].name,
    )
    sources = [case.source for case in cases.values()]
    timers = {
        (index, implementation.name): Timer(implementation, [sources[index]])
        for index, implementation in schedule
    }

    def time_round() -> list[float]:
        return [timer.time_calls(itertools.repeat(0)) for timer in timers.values()]

    round_count = clamp_round_count(ROTATION_SECONDS / sum(time_round()))
    min_seconds = dict(
        zip(timers, np.min([time_round() for _ in range(round_count)], 0), strict=True)
    )
    return [
        compare_times(
            selection, [min_seconds[index, implementation.name] for implementation in selection]
        )
        for index, selection in enumerate(selections)
    ]
