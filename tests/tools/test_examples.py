"""The commands that the README and the docs show, and the files in examples/."""

import re
import shlex
import subprocess

import pytest

from tests.support.plugin import BUILD_DIRECTORY, LIBRARY_PATH, ROOT

DOC_PAGE_PATHS = [ROOT / "README.md", ROOT / "docs" / "command.md", ROOT / "docs" / "preload.md"]
# The documented commands that have no placeholder.
DOCUMENTED_COMMANDS = [
    line
    for page in DOC_PAGE_PATHS
    for line in re.findall(r"^(?:tools/dev exec )?dvpp (.*)$", page.read_text(), re.M)
    if not re.search(r"MODEL|FILE|\[", line)
]


@pytest.fixture
def run_command(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    return lambda *command: subprocess.check_output(command, cwd=tmp_path, text=True)


def test_the_commands_were_found():
    assert len(DOCUMENTED_COMMANDS) >= 4


@pytest.mark.parametrize("line", DOCUMENTED_COMMANDS)
def test_a_documented_command_runs(run_command, line):
    assert run_command(BUILD_DIRECTORY / "bin" / "dvpp", *shlex.split(line))


def test_the_single_op_example(run_command):
    arguments = ["examples/single_op.json", "examples/rocket.jpg", "--out", "out"]
    assert (
        run_command(BUILD_DIRECTORY / "bin" / "dvpp", "run", *arguments)
        == "out/rocket.y.npy  uint8 [1, 224, 224, 3]\n"
    )


def test_the_c_host(run_command):
    arguments = [LIBRARY_PATH, "examples/imagenet.onnx", "examples/rocket.jpg"]
    assert (
        run_command(BUILD_DIRECTORY / "bin" / "example_host", *arguments)
        == "output of shape 1 3 224 224\n"
    )
