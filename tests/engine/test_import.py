"""Invalid models and their error messages."""

import numpy as np
import onnx
import pytest

from tests.support.graphs import make_noise, make_onnx_model, make_single_op_graph, make_value_info
from tests.support.plugin import IO, ROOT, Plan, PluginError, explain

IMAGE_SIGNATURE = "(float[1,3,8,8] x) => (float y)"


@pytest.mark.parametrize(
    ("body", "constants", "message"),
    [
        ('y = Resize<mode="area">(x,,,k)', [1, 3, 4, 4], "is 'area', needs one of nearest, linear"),
        ("y = Resize<mode=1>(x,,,k)", [1, 3, 4, 4], "attribute mode: is the Int 1, needs String"),
        ("y = Resize<antialis=1>(x,,,k)", [1, 3, 4, 4], "has no attribute 'antialis'"),
        ("y = Resize(x,,,k)", [4, 4], "sizes has 2 values, needs 4"),
        ("y = Resize(x,,,k)", [1, 3, -4, 4], "sizes holds -4"),
        ("y = Resize(x,,k)", [1, 1, float("nan"), 1], "scales holds nan, needs finite"),
        ("y = Resize(x)", 0, "needs the input scales or sizes"),
        ("y = Reshape(x, k)", [5, -1], r"cannot reshape \[1, 3, 8, 8\] to \[5, 38\]"),
        ("y = Reshape(x, k)", [-1, -1], "at most one -1"),
        ("y = Reshape(x)", 0, "needs the input shape"),
        ("y = Transpose<perm=[0,1,1,2]>(x)", 0, "axis 1 is listed twice"),
        ("y = Squeeze(x, k)", [1], "axis 1 has size 3, needs 1"),
        ("y = Unsqueeze(x, k)", [9], "axis 9 does not exist at rank 5"),
        ("y = Slice(x, k, k, k, k)", [0], "the step on axis 0 is 0"),
        ("y = Pad(x, k)", [0, 0, -5, 0, 0, 0, -5, 0], "exceed the length 8 of axis 2"),
        ("y = Gather<axis=1>(x, k)", 3, r"index 3 is out of range, needs -3\.\.2"),
        ("y = Add(x, k)", [1.0, 2, 3], r"\[1, 3, 8, 8\] and \[3\] do not broadcast"),
        ("y = Add(x, k)", 1, "float32 and int64 must be of one type"),
        ("y = Neg(x, k)", 1, "has 2 inputs, takes at most 1"),
        ("y = Neg(y)", 1, "'y' is not an input, a constant or an output of an earlier node"),
        ("y = custom.Thing(x)", 1, "the engine has no op custom.Thing"),
    ],
)
def test_error_names_the_invalid_node(body, constants, message):
    with pytest.raises(PluginError, match=f"node 'n' .*{message}"):
        Plan(make_onnx_model(IMAGE_SIGNATURE, f"[n] {body}", k=constants))


def test_an_old_opset_is_declined_and_not_misread():
    model = make_onnx_model(IMAGE_SIGNATURE, "y = Resize(x, k)", opset=10, k=[1.0, 1, 2, 2])
    assert explain(model)["nodes"][0]["reason"] == "the model has opset 10, and Resize needs 11"


def test_error_for_a_misspelled_op_suggests_the_closest_name():
    with pytest.raises(PluginError, match="the nearest is Resize"):
        Plan(make_single_op_graph("Reszie", [make_value_info("x", np.uint8, [4, 4])]))


def test_truncated_model_is_an_error(tmp_path):
    content = (ROOT / "tests" / "models" / "tv_u8_aa_static_dy.onnx").read_bytes()
    for length in range(0, len(content) - 8, 7):
        with pytest.raises(PluginError):
            Plan(content[:length])
    with pytest.raises(
        PluginError, match=r"cannot read .*absent\.onnx: No such file"
    ) as exception_info:
        Plan(tmp_path / "absent.onnx")
    assert exception_info.value.code == IO


def test_external_data_must_be_in_the_model_directory(tmp_path):
    directory = tmp_path / "model"
    directory.mkdir()
    bias = make_noise(8, 8, dtype=np.float32)
    model = make_onnx_model(IMAGE_SIGNATURE, "y = Add(x, k)", k=bias)
    onnx.save(
        model, directory / "m.onnx", save_as_external_data=True, location="w", size_threshold=0
    )
    assert (Plan(directory / "m.onnx").run(np.zeros((1, 3, 8, 8), np.float32))[0] == bias).all()

    (directory / "w").rename(tmp_path / "w")
    (directory / "link").symlink_to(tmp_path / "w")
    for location in ["../w", str(tmp_path / "w"), "link"]:
        model.graph.initializer[0].external_data[0].value = location
        (directory / "m.onnx").write_bytes(model.SerializeToString())
        with pytest.raises(PluginError, match=r"tensor 'k': .* outside the model's directory"):
            Plan(directory / "m.onnx")
