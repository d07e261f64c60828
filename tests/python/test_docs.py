"""Runs the examples in the docs. The Python blocks of one page share a namespace."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import dvpp_engine
import pytest

from tests.support.plugin import BUILD_DIRECTORY, ROOT


def find_code_blocks(page, language):
    blocks = re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S
    )
    assert blocks, f"{page} has no {language} code block, expected at least 1"
    return blocks


@pytest.mark.parametrize(
    "page", ["python.md", "preprocessing.md", "preload.md", "onnx-runtime.md", "../README.md"]
)
def test_the_python_examples_run(page):
    program = "\n".join(find_code_blocks(page, "python"))
    package_directory = str(Path(dvpp_engine.__file__).parents[1])
    subprocess.run(
        [sys.executable, "-c", program],
        cwd=ROOT,
        env={**os.environ, "PYTHONPATH": package_directory},
        check=True,
    )


def test_the_recipe_file_loads():
    (text,) = find_code_blocks("preprocessing.md", "json")
    batch = dvpp_engine.from_pretrained(json.loads(text))(ROOT / "examples/rocket.jpg")
    assert batch["pixel_values"].shape == (1, 224, 224, 3)


def test_the_command_runs(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (command_line,) = (
        text for text in find_code_blocks("preprocessing.md", "sh") if text.startswith("dvpp ")
    )
    subprocess.run(
        [BUILD_DIRECTORY / "bin/dvpp", *command_line.split()[1:]], cwd=tmp_path, check=True
    )
    assert (tmp_path / "out/rocket.pixel_values.npy").exists()
