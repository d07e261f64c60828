"""Vision SDK preload files, through the package and the command."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import dvpp_engine
import numpy as np
import pytest
from dvpp_engine import InvalidError

from tests.goldens.case import PRELOAD_CASES_PATH, read_cases
from tests.support.plugin import BUILD_DIRECTORY, ROOT
from tests.support.preload import format_case_entry, make_entry, make_preload_file

GOLDEN_CASES = read_cases(PRELOAD_CASES_PATH)
EXAMPLE_PATH = ROOT / "examples/preload.json"
SAMPLE_IMAGE = np.arange(24, dtype=np.uint8).reshape(2, 4, 3)


def load_entries(op, *entries, **options):
    return dvpp_engine.preload(
        make_preload_file({op: [make_entry(text) for text in entries]}), **options
    )


def get_errors(ops):
    return [item["error"] for item in ops.explain()["entries"]]


@pytest.mark.parametrize("backends", ["opencv", "fused,opencv"])
@pytest.mark.parametrize("case", GOLDEN_CASES, ids=lambda case: case.name)
def test_a_call_gives_the_golden_result_and_compiles_nothing(case, backends):
    text, settings = format_case_entry(case)
    ops = load_entries(case.op, text, strict=True, backends=backends)
    initial_report = ops.explain()
    outputs = ops.run(case.op, *case.inputs, **settings)
    for actual, expected in zip(outputs, case.expected, strict=True):
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        assert abs(actual.astype(float) - expected).max() <= case.tolerance
    final_report = ops.explain()
    forms = final_report["entries"][0]["forms"]
    assert final_report["compilations"] == initial_report["compilations"] == len(forms)
    (executed_form,) = (form for form in forms if form not in initial_report["entries"][0]["forms"])
    assert executed_form["runs"]
    assert executed_form["runs"].keys() <= set(backends.split(","))


def test_a_compilation_after_preloading_is_counted():
    ops = load_entries("Abs", "2,4,3 uint8 2,4,3 uint8", "1,4 uint8 1,4 uint8")
    ops.run("Abs", SAMPLE_IMAGE[0, :, 0].copy()[None])  # The array is dense, with a stride of 0.
    assert ops.explain()["compilations"] == 2
    np.testing.assert_array_equal(ops.run("Abs", SAMPLE_IMAGE[::-1])[0], SAMPLE_IMAGE[::-1])
    assert ops.explain()["compilations"] == 3


INVALID_ENTRIES = [
    ("Abs", "1,1,1,1,4 float 1,1,1,1,4 float", "rank 5, needs 1..4"),
    ("AbsDiff", "4 float 4 float", "has 1 inputs, needs 2"),
    ("Add", "2,4;4 float;float 2,4 float", "float32 [2, 4], float32 [4], need equal shapes"),
    ("Add", "4;4 float;uint8 4 float", "need equal types"),
    ("Add", "4;4 float 4 float", "input_shape lists 2 and input_type lists 1"),
    ("Add", "4;4; float;float 4 float", "'4;4;' contains an empty ';'-separated field"),
    ("AddWeighted", "4;4 float;float 4 float alpha float 1", "needs alpha;beta;gamma"),
    ("BitwiseAnd", "4;4 float;float 4 float", "is float32, needs uint8"),
    ("BitwiseOr", "4;4 uint8;uint8 4 float", "output 0 is float32 [4], needs uint8 [4]"),
    ("BitwiseXor", "4;4 uint8;uint8 4;4 uint8;uint8", "has 2 outputs, needs 1"),
    ("Clip", "4 float 4 float min float 0", "attr_name lists min, needs none"),
    ("Compare", "4;4 float;float 4 float", "needs the attribute operation"),
    ("Compare", "4;4 float;float 4 float operation string is", "'is', needs one of eq, ne"),
    ("ConvertTo", "4 float 4 float", "both types are float32"),
    ("ConvertTo", "4 float 4 complex64", "output_type: the engine does not support"),
    ("Divide", "4;4 float16;uint8 4 uint8", "is uint8 [4], needs float16 [4]"),
    ("Exp", "4 int32 4 int32", "is int32, needs uint8, float16 or float32"),
    ("Exp", "4 flaot 4 float", "input_type: 'flaot' is unknown"),
    ("Hstack", "2,3;2,4 uint8;uint8 2,8 uint8", "needs uint8 [2, 7]"),
    ("Log", "4.0 float 4 float", "input_shape: holds the size '4.0'"),
    ("Max", "4;1 float;float 4 float", "need equal shapes"),
    ("Merge", "2,2,1;2,2,1 uint8;uint8 2,2,2 uint8", "needs a last size of 3..4"),
    ("Min", "0;0 float;float 0 float", "holds the size '0'"),
    ("MRGBA", "2,2,3;2,2,2 uint8;uint8 2,2,3 uint8", "need equal shapes"),
    ("Multiply", "4;4 float;uint8 4 float", "need equal types unless there is a scale"),
    ("Multiply", "4;4 float;float 4 float scale double", "needs the key attr_val"),
    ("Pow", "4;4 float;float 4", "needs the key output_type"),
    ("Reduce", "2,4,3 float 2,4 float", "without its height or width"),
    ("Reduce", "2,4,5 float 4,5 float", "needs a last size of 1..4"),
    ("Rescale", "4 float 4 float scale;bias float;float 1;x", "bias: 'x' is not a number"),
    ("Rescale", "4 float 4 float scale;bias float;float 1", "attr_type 2 and attr_val 1"),
    ("Rotate", "2,4,3 uint8 3,4,2 uint8", "height and width kept or swapped"),
    ("ScaleAdd", "4;4 float;float 4 float scale int 2", "attr_type lists int, needs float"),
    ("Sort", "2,3 float 2,3 float axis;descending int;bool 2;true", "axis is 2, needs 0 or 1"),
    ("SortIdx", "2,3 float 2,3 float axis;descending int;bool 0;true", "needs int32 [2, 3]"),
    ("Split", "2,2,3 uint8 2,2,1;2,2,2 uint8;uint8", "has 2 outputs, needs 3"),
    ("Sqr", "4 float 5 float", "is float32 [5], needs float32 [4]"),
    ("Sqrt", "99999,99999 float 99999,99999 float", "more than max_memory"),
    ("Subtract", "4;4;4 float;float;float 4 float", "has 3 inputs, needs 2"),
    ("ThresholdBinary", "4 float 4 float maxVal;thresh float;float 1;2", "needs thresh;maxVal"),
    ("Tile", "2,3 uint8 4,4 uint8", "[4, 4] are not multiples of [2, 3]"),
    ("Tile", "1,1 uint8 999999,999999 uint8", "more than max_memory"),
    ("Transpose", "2,3 uint8 6,1 uint8", "in another order"),
    ("Vstack", "2,3;2,4 uint8;uint8 4,3 uint8", "may differ only on axis 0"),
]
OTHER_INVALID_ENTRIES = [
    ("Substract", "4;4 float;float 4 float", "the nearest is Subtract"),
    ("ResizeV2", "8,8,3 uint8 4,4,3 uint8", "needs the value of dst_size"),
    ("ResizeV2", "8,8,3 uint8 4,4,3 uint8 dst_size list_int 4,5", "needs uint8 [4, 5, 3]"),
    ("ResizeV2", "8,8,3 uint8 4,4,3 uint8 dst_size list_int", "needs the key attr_val"),
    ("Neg", "4;4 float;float 4 float", "has 2 inputs, needs 1"),
    ("Sub", "4 uint8 4 uint8 b int 300", "holds 300, which uint8 cannot"),
    ("DecodeJpeg", "100 uint8 8,8,3 uint8", "image file"),
]


def test_each_of_the_34_ops_has_a_golden_case_and_an_invalid_entry():
    op_names = {case.op for case in GOLDEN_CASES}
    assert len(op_names) == 34
    assert {op for op, _, _ in INVALID_ENTRIES} == op_names


@pytest.mark.parametrize(("op", "text", "message"), INVALID_ENTRIES + OTHER_INVALID_ENTRIES)
def test_an_invalid_entry_does_not_affect_the_others(op, text, message):
    entries_by_op = {op: [make_entry(text)], "Identity": [make_entry("2,4,3 uint8 2,4,3 uint8")]}
    ops = dvpp_engine.preload(make_preload_file(entries_by_op))
    invalid_entry_error, valid_entry_error = get_errors(ops)
    assert message in invalid_entry_error and valid_entry_error is None
    np.testing.assert_array_equal(ops.run("Identity", SAMPLE_IMAGE)[0], SAMPLE_IMAGE)
    with pytest.raises(InvalidError, match=rf"{op}\[0\]"):
        dvpp_engine.preload(make_preload_file(entries_by_op), strict=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not valid UTF-8 JSON"),
        ("[]", "is a JSON array, needs an object"),
        ('{"operations": []}', "the nearest is Operations"),
        ('{"Operations": {}}', "needs an array"),
        ('{"Operations": [{"preload_list": []}]}', r"Operations\[0\]: needs the key name"),
        ('{"Operations": [{"name": "Add", "list": []}]}', "the key 'list' is unknown"),
        ('{"Operations": [{"name": "Add"}, {"name": "ADD"}]}', "ADD is listed twice"),
    ],
)
def test_an_invalid_file_is_rejected(tmp_path, text, message):
    (tmp_path / "ops.json").write_text(text)
    with pytest.raises(InvalidError, match=f"ops.json: .*{message}"):
        dvpp_engine.preload(tmp_path / "ops.json")


def test_utf16_is_rejected():
    with pytest.raises(InvalidError, match="not valid UTF-8"):
        dvpp_engine.preload(EXAMPLE_PATH.read_text().encode("utf-16"))


def test_the_size_of_a_file_is_limited():
    max_size_file = EXAMPLE_PATH.read_bytes().ljust(16 << 20)
    assert get_errors(dvpp_engine.preload(max_size_file)) == [None] * 5
    with pytest.raises(dvpp_engine.LimitError, match="at most 16777216 bytes"):
        dvpp_engine.preload(max_size_file + b" ")


def test_parsing_tolerates_case_whitespace_and_comments():
    text = """\ufeff// For the camera.\r
    {"Operations": [{"name": " scaleadd", "type": "x", "preload_list": [\r
      {"input_shape": "2, 4, 3; 2,4,3 ", "input_type": "UINT8; uint8", "output_shape": "2,4,3",
       "output_type": "Uint8", "attr_name": "Scale", "attr_type": "Float", "attr_val": 2}]},
     {"name": "Rescale", "preload_list": [
      {"input_shape": 1, "input_type": "float32", "output_shape": 1, "output_type": "float",
       "attr_name": "scale; bias", "attr_type": "float;float", "attr_val": "1.5f; +2.F"}]}]}"""
    ops = dvpp_engine.preload(text.encode(), strict=True)
    np.testing.assert_array_equal(
        ops.run("ScaleAdd", [SAMPLE_IMAGE, SAMPLE_IMAGE])[0], 3 * SAMPLE_IMAGE
    )
    assert ops.run("Rescale", np.float32([2]))[0] == 5


def test_settings_select_entries_and_override_scalars():
    entry_prefix = "2,4,3 uint8 2,4,3 uint8 scale;bias float;float"
    ops = load_entries(
        "Rescale", f"{entry_prefix} 2;1", f"{entry_prefix} 3;5", f"{entry_prefix} 3.0;5"
    )
    for settings, expected in [
        ({"scale": 2}, 2 * SAMPLE_IMAGE + 1),
        ({"scale": np.float32(3)}, 3 * SAMPLE_IMAGE + 5),
        ({"scale": 4, "bias": 0}, 4 * SAMPLE_IMAGE),
    ]:
        np.testing.assert_array_equal(ops.run("Rescale", SAMPLE_IMAGE, **settings)[0], expected)
    with pytest.raises(InvalidError, match="needs the setting bias; it is preloaded with '1', '5'"):
        ops.run("Rescale", SAMPLE_IMAGE, scale=4)
    assert ops.explain()["compilations"] == 3

    ops = load_entries("ConvertTo", "2,4,3 uint8 2,4,3 float", "2,4,3 uint8 2,4,3 int16")
    assert ops.run("ConvertTo", SAMPLE_IMAGE, output_type=np.int16)[0].dtype == np.int16
    assert ops.run("ConvertTo", SAMPLE_IMAGE, output_type="float")[0].dtype == np.float32
    ops = load_entries("Tile", "2,4,3 uint8 2,8,3 uint8", "2,4,3 uint8 4,4,3 uint8")
    assert ops.run("Tile", SAMPLE_IMAGE, output_shape=(4, 4, 3))[0].shape == (4, 4, 3)


def test_an_entry_without_attributes_leaves_them_to_the_caller():
    (y,) = load_entries("Sort", "2,4 uint8 2,4 uint8").run(
        "Sort", SAMPLE_IMAGE[..., 0], axis=1, descending=True
    )
    np.testing.assert_array_equal(y, SAMPLE_IMAGE[:, ::-1, 0])
    ops = load_entries("Rescale", "2,4,3 uint8 2,4,3 uint8")
    np.testing.assert_array_equal(
        ops.run("Rescale", SAMPLE_IMAGE, scale=2, bias=1)[0], 2 * SAMPLE_IMAGE + 1
    )
    with pytest.raises(InvalidError, match="needs the setting bias"):
        ops.run("Rescale", SAMPLE_IMAGE, scale=2)


@pytest.mark.parametrize("backends", ["opencv", "fused,opencv"])
def test_clip_bounds_do_not_cause_recompilation(backends):
    ops = load_entries(
        "Clip", "2,4,3 uint8 2,4,3 uint8", "2,4,3 float 2,4,3 float", backends=backends
    )
    for x in (SAMPLE_IMAGE, np.float32(SAMPLE_IMAGE)):
        for lower_bound, upper_bound in [
            (3, 9),
            (-5, 300),
            (None, 7),
            (7, None),
            *((i, 20) for i in range(20)),
        ]:
            expected = np.clip(x.astype(float), lower_bound, upper_bound)
            np.testing.assert_array_equal(
                ops.run("Clip", x, min=lower_bound, max=upper_bound)[0], expected
            )
    assert ops.explain()["compilations"] == 2


@pytest.mark.parametrize(
    ("op", "x", "settings", "message"),
    [
        ("Add", SAMPLE_IMAGE, {}, r"Add: is not preloaded; the preloaded ops are \[Rotate\]"),
        (
            "Rotate",
            SAMPLE_IMAGE[0],
            {},
            r"not preloaded for \(uint8 \[4, 3\]\), only for \(uint8 \[2, 4, 3",
        ),
        ("Rotate", SAMPLE_IMAGE[0, 0], {}, "entry 1 was rejected: input 0 has rank 1"),
        ("Rotate", SAMPLE_IMAGE, {}, "needs the setting angle; it is preloaded with '270', '90'"),
        ("Rotate", SAMPLE_IMAGE, {"angle": 180}, "angle is '180', but .* only with '270', '90'"),
        ("Rotate", SAMPLE_IMAGE, {"angel": 90}, "has no setting 'angel'; it has angle"),
        ("Rotate", b"file", {}, "input 0 needs a tensor"),
        ("Rotate", SAMPLE_IMAGE, {"angle": 90, "out": []}, "out has 0 arrays, needs more"),
        ("Rotate", SAMPLE_IMAGE, {"angle": 90, "out": [None, None]}, "out has 2 arrays, needs 1"),
    ],
)
def test_an_invalid_call_is_an_error(op, x, settings, message):
    ops = load_entries("Rotate", "2,4,3 uint8 4,2,3 uint8", "3 uint8 3 uint8")
    with pytest.raises(InvalidError, match=message):
        ops.run(op, x, **settings)


@pytest.mark.parametrize("size", [1, 4, 2**20 + 9])
def test_special_values_at_any_length(size):
    special_values = np.float32([np.nan, 0, -1, np.inf, -np.inf, 1e-40, 89, -100, 88, 3e38, 0.5])
    unary_entry = make_entry(f"{size} float {size} float")
    entries_by_op = {op: [unary_entry] for op in ("Exp", "Log", "Sqrt", "Abs")}
    entries_by_op["Compare"] = [
        make_entry(f"{size};{size} float;float {size} float operation string ne")
    ]
    ops = dvpp_engine.preload(make_preload_file(entries_by_op), strict=True)
    for shift in range(len(special_values)):
        x = np.resize(np.roll(special_values, shift), size)
        for op in ("Exp", "Log", "Sqrt", "Abs"):
            with np.errstate(all="ignore"):
                expected = getattr(np, op.lower())(x)
            np.testing.assert_allclose(ops.run(op, x)[0], expected, rtol=1e-5, atol=1e-44)
        np.testing.assert_array_equal(ops.run("Compare", x, x)[0], np.isnan(x) * 255)


@pytest.mark.parametrize("size", [3, 2**18])
def test_float16_converts_as_numpy_does(size):
    entry_texts = [f"{size} float16 {size} float", f"{size} float {size} float16"]
    ops = load_entries("ConvertTo", *entry_texts, backends="opencv")
    float16_values = np.arange(2**16, dtype=np.uint16).view(np.float16)
    with np.errstate(all="ignore"):
        float32_values = np.float32(float16_values)
        tie_values = (float32_values[1:] + float32_values[:-1]) / 2
        boundary_values = np.float32([65520, 2**-25, 1 + 2**-11])
        for x, target_dtype in [
            (float16_values, np.float32),
            (np.r_[boundary_values, float32_values, tie_values, tie_values * 1.0001], np.float16),
        ]:
            x = np.resize(x, size)
            np.testing.assert_array_equal(
                ops.run("ConvertTo", x)[0], x.astype(target_dtype), strict=True
            )


def test_nan_sorts_last_and_uint8_division_by_zero_is_zero():
    x = np.float32([[np.nan, 0.0, -np.inf, -0.0, -np.nan, np.inf, -1]])
    ops = load_entries("SortIdx", "1,7 float 1,7 int32 axis;descending int;bool 1;false")
    np.testing.assert_array_equal(ops.run("SortIdx", x)[0], np.argsort(x, kind="stable"))
    ops = load_entries("Divide", "2,4,3;2,4,3 uint8;uint8 2,4,3 uint8")
    np.testing.assert_array_equal(
        ops.run("Divide", SAMPLE_IMAGE, SAMPLE_IMAGE % 2)[0], SAMPLE_IMAGE * (SAMPLE_IMAGE % 2)
    )


def test_concurrent_calls_write_to_out():
    ops = load_entries("Clip", "2,4,3 uint8 2,4,3 uint8")
    results = np.zeros((200, *SAMPLE_IMAGE.shape), np.uint8)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda i: ops.run("Clip", SAMPLE_IMAGE, min=i, out=results[i]), range(200)))
    np.testing.assert_array_equal(results, [np.maximum(SAMPLE_IMAGE, i) for i in range(200)])


def test_engine_ops_can_be_preloaded():
    entry_prefix = "2,4,3 uint8 4,6,3 uint8 paddings"
    entries_by_op = {
        "PadV3D": [
            make_entry(f"{entry_prefix} list_list_int 1,1/0,2/0,0"),
            make_entry(f"{entry_prefix};mode list_list_int;string 1,1/0,2/0,0;edge"),
        ],
        "dvpp.Add": [make_entry("2,4,3 uint8 2,4,3 uint8 b list_int 250,0,1")],
        "Concat": [make_entry("2,4,3;2,4,3 uint8;uint8 2,4,6 uint8 concat_dim int -1")],
        "NormalizeV2": [
            make_entry("2,4,3 float 2,4,3 float mean;variance list_float;list_float 1,2,3f;2,2,4")
        ],
    }
    ops = dvpp_engine.preload(make_preload_file(entries_by_op), strict=True)
    for mode in ("constant", "edge"):
        expected = np.pad(SAMPLE_IMAGE, [(1, 1), (0, 2), (0, 0)], mode)
        np.testing.assert_array_equal(ops.run("PadV3D", SAMPLE_IMAGE, mode=mode)[0], expected)
    np.testing.assert_array_equal(
        ops.run("dvpp.Add", SAMPLE_IMAGE)[0], SAMPLE_IMAGE + np.uint8([250, 0, 1])
    )
    np.testing.assert_array_equal(
        ops.run("Concat", SAMPLE_IMAGE, SAMPLE_IMAGE + 1)[0],
        np.dstack([SAMPLE_IMAGE, SAMPLE_IMAGE + 1]),
    )
    (y,) = ops.run("NormalizeV2", np.float32(SAMPLE_IMAGE))
    np.testing.assert_allclose(y, (SAMPLE_IMAGE - np.float32([1, 2, 3])) / [2, 2, 4], atol=1e-6)
    assert ops.explain()["compilations"] == 5


def test_an_engine_op_runs_on_the_simulated_device(simulator):
    ops = load_entries(
        "ResizeV2", "32,32,3 uint8 16,16,3 uint8 dst_size list_int 16,16", strict=True
    )
    x = np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)
    np.testing.assert_array_equal(ops.run("ResizeV2", x)[0], x[::2, ::2])
    assert ops.explain()["entries"][0]["forms"][0]["runs"] == {"dvpp": 2}


def run_dvpp(*arguments):
    return subprocess.run(
        [BUILD_DIRECTORY / "bin/dvpp", *arguments], capture_output=True, text=True
    )


@pytest.fixture
def partly_invalid_file(tmp_path):
    entries_by_op = {
        "Rotate": [make_entry("3 uint8 3 uint8"), make_entry("2,4 uint8 4,2 uint8")],
        "Exp": None,
        "Clip": [make_entry("4 float 4 float")],
    }
    (tmp_path / "ops.json").write_text(json.dumps(make_preload_file(entries_by_op)))
    return tmp_path / "ops.json"


def test_the_command_prints_one_line_per_entry(partly_invalid_file):
    result = run_dvpp("preload", partly_invalid_file)
    assert result.stdout.splitlines() == [
        "Rotate[0]  failed  input 0 has rank 1, needs 2..3",
        "Rotate[1]  ok      uint8 [2, 4] -> uint8 [4, 2]",
        "Exp        failed  needs the array preload_list",
        "Clip[0]    ok      float32 [4] -> float32 [4]",
    ]
    assert (result.returncode, result.stderr) == (1, "dvpp: 2 of 4 entries failed\n")
    valid_run = run_dvpp("preload", EXAMPLE_PATH, "--format", "json")
    assert (valid_run.returncode, json.loads(valid_run.stdout)["failed"]) == (0, 0)
    assert "a preload file is not a model" in run_dvpp("explain", EXAMPLE_PATH).stderr


def test_bench_times_each_valid_form(partly_invalid_file):
    result = run_dvpp("bench", partly_invalid_file, "--format", "json", "--backends", "opencv")
    assert [
        (measurement["op"], measurement["settings"], measurement["backends"])
        for measurement in json.loads(result.stdout)
    ] == [
        ("Rotate", {"angle": "90"}, ["opencv"]),
        ("Rotate", {"angle": "270"}, ["opencv"]),
        ("Clip", {}, ["opencv"]),
    ]
    assert result.returncode == 1 and "Rotate[0]: input 0 has rank 1" in result.stderr
