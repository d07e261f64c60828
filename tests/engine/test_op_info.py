"""Formatting variants of op-info files, and invalid files."""

import json
import re

import dvpp_pb2
import pytest

from tests.support.plugin import ROOT, Engine, PluginError

OP_INFO_TEXT = (ROOT / "op_info" / "ascend910b.json").read_text()


@pytest.fixture
def load_op_info(tmp_path):
    def load_table(text):
        (tmp_path / "info.json").write_bytes(text.encode())
        return dvpp_pb2.OpList.FromString(Engine(op_info=tmp_path / "info.json").list_ops())

    return load_table


@pytest.mark.parametrize(
    "mutation",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: re.sub(r",(?=\w)", " , ", text).replace("~", " ~ "),
        lambda text: re.sub(r'"(\d+|true|false)"', r"\1", text),
        lambda text: re.sub(r'"(\d+)"', r"\1.0", text),
        lambda text: re.sub(r"(DT|FORMAT)_\w+|ListInt|DataType", lambda m: m[0].lower(), text),
        lambda text: text.replace('"false"', '"FALSE"').replace('"1,3,5"', "[1, 3, 5]"),
        lambda text: re.sub(r'"type": "[A-Z][a-z]\w+", ', "", text),
    ],
    ids=["bom", "crlf", "spaces", "json-values", "floats", "lower", "upper-and-list", "no-types"],
)
def test_formatting_variants_load_like_the_clean_file(load_op_info, mutation):
    assert mutation(OP_INFO_TEXT) != OP_INFO_TEXT
    assert load_op_info(mutation(OP_INFO_TEXT)) == dvpp_pb2.OpList.FromString(Engine().list_ops())


@pytest.mark.parametrize(
    ("json_path", "value", "message"),
    [
        ("opInfo.widthMin", "abc", "'abc' is not a number"),
        ("opInfo.widthMin", "6.5", "'6.5' is not a whole number"),
        ("opInfo.heightAlign", "-1", "-1 is negative"),
        ("opInfo.flagAsync", "no", "'no' is neither true nor false"),
        ("opInfo.widthMax", None, "is a JSON null"),
        ("input0.type", "DT_UINT8,DT_FLOTA", "'DT_FLOTA' is unknown; the nearest is DT_FLOAT"),
        ("input0.format", "FORMAT_NHCW", "'FORMAT_NHCW' is unknown; the nearest is FORMAT_N"),
        ("attr.mode.type", "Strng", "'Strng' is unknown; the nearest is String"),
        ("attr.paddings.value", "9~3", "the minimum 9 is above the maximum 3"),
        ("attr.paddings.value", "1~2~3", "'1~2~3' is neither a number nor a range"),
    ],
)
def test_an_invalid_value_is_an_error_that_names_its_path(load_op_info, json_path, value, message):
    table = json.loads(OP_INFO_TEXT)
    *path, key = ["PadV3D", *json_path.split(".")]
    member = table
    for path_key in path:
        member = member[path_key]
    member[key] = value
    with pytest.raises(
        PluginError, match=re.escape(f"info.json: {': '.join(path)}: {key}: {message}")
    ):
        load_op_info(json.dumps(table))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"widthMin": "6"', '"widthMin": "9999"', "widthMin 9999 is above widthMax 4096"),
        ('"widthMin"', '"widthMn"', "the key 'widthMn' is unknown; the nearest is widthMin"),
        ('"input1"', '"input2"', "the key 'input2' is unknown"),
        ('"heightMin"', '"widthMin"', "the key 'widthMin' appears twice"),
        ("}\n}", "}", "not valid UTF-8 JSON: parse error at line"),
    ],
)
def test_an_invalid_structure_is_an_error(load_op_info, old, new, message):
    with pytest.raises(PluginError, match=message):
        load_op_info(OP_INFO_TEXT.replace(old, new, 1))


def test_unsupported_types_and_formats_are_still_parsed(load_op_info):
    text = OP_INFO_TEXT.replace("DT_FLOAT16", "DT_BF16,DT_QUINT16,DT_UINT2", 1)
    ops = load_op_info(text.replace("FORMAT_NHWC", "FORMAT_C1HWNCoC0,FORMAT_NYUV_A", 1)).ops
    limits = next(op for op in ops if op.name == "AdjustBrightness").chip_limits
    assert limits[0] == "images: bf16, quint16, uint2, float32; C1HWNCoC0, NYUV_A, NCHW"


def test_empty_table_and_entry_for_an_unknown_op(load_op_info):
    assert not any(op.chip_limits for op in load_op_info("{}").ops)
    assert load_op_info(OP_INFO_TEXT.replace('"Rotate"', '"Rotat"')).unknown_entries == [
        "Rotat (the nearest is Rotate)"
    ]
