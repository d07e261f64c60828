"""`dvpp run` on directory trees."""

import os
import subprocess

import numpy as np
import pytest
from PIL import Image

from tests.support.plugin import BUILD_DIRECTORY


@pytest.fixture
def run_dvpp(tmp_path):
    (tmp_path / "recipe.json").write_text('{"layout": "nhwc", "steps": []}')

    def run_command(*arguments):
        command = [BUILD_DIRECTORY / "bin" / "dvpp", "run", "recipe.json", *arguments]
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True)

    return run_command


def save_image(path, color=(1, 2, 3), mode="RGB"):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new(mode, (6, 5), color).save(path)


def read_first_pixels(directory):
    """Maps the relative path of each output, without its suffix, to its first pixel."""
    return {
        str(path.relative_to(directory)).removesuffix(".pixel_values.npy"): tuple(
            np.load(path)[0, 0, 0].tolist()
        )
        for path in directory.rglob("*.npy")
    }


@pytest.mark.parametrize("argument", ["in", "in/", "./in/.", "image=in"])
def test_subdirectories_are_mirrored(run_dvpp, tmp_path, argument):
    expected = {"a": (1, 1, 1), "cat/a": (2, 2, 2), "dog/a": (3, 3, 3), "dog/x.png/a": (4, 4, 4)}
    for name, color in expected.items():
        save_image(tmp_path / "in" / f"{name}.png", color)
    save_image(tmp_path / "in/.hidden/a.png")
    run_dvpp(argument, "--out", "out")
    assert read_first_pixels(tmp_path / "out") == expected


def test_symbolic_links_are_followed_unless_they_form_a_cycle(run_dvpp, tmp_path):
    save_image(tmp_path / "in/cat/a.png")
    save_image(tmp_path / "elsewhere/b.png")
    (tmp_path / "in/dog").symlink_to("../elsewhere")
    (tmp_path / "in/cat/root").symlink_to("..")
    (tmp_path / "in/cat/above_root").symlink_to("../..")
    (tmp_path / "elsewhere/back").symlink_to("../in")
    assert run_dvpp("in", "--out", "out").stderr.count("a symbolic link cycle") == 3
    assert read_first_pixels(tmp_path / "out").keys() == {"cat/a", "dog/b"}


@pytest.mark.parametrize("output_directory", ["in/out", "."])
def test_the_output_directory_may_overlap_the_input_directory(run_dvpp, tmp_path, output_directory):
    save_image(tmp_path / "in/cat/a.png")
    for _ in range(2):
        assert run_dvpp("in", "--out", output_directory, "--preview").stdout.count(".npy") == 1
    assert read_first_pixels(tmp_path / output_directory).keys() == {"cat/a"}


def test_an_output_does_not_overwrite_an_input_in_a_subdirectory(run_dvpp, tmp_path):
    save_image(tmp_path / "in/cat/a.png")
    save_image(path := tmp_path / "in/cat/a.pixel_values.png", (9, 9, 9))
    run_dvpp("in", "--out", "in", "--preview")
    assert Image.open(path).getpixel((0, 0)) == (9, 9, 9)
    assert Image.open(tmp_path / "in/cat/a.pixel_values-2.png").getpixel((0, 0)) == (1, 2, 3)


@pytest.mark.parametrize("stem", ["图" * 40, "a" + "\N{ROCKET}" * 40, "a" + "é" * 80])
def test_a_shortened_output_name_is_valid_utf8(run_dvpp, tmp_path, stem):
    save_image(tmp_path / "in" / f"{stem}.png")
    run_dvpp("in", "--out", "out")
    (name,) = os.listdir(bytes(tmp_path / "out"))
    assert stem.startswith(name.decode("utf-8").removesuffix(".pixel_values.npy"))
    assert len(name) > 100


def test_a_directory_includes_every_format(run_dvpp, tmp_path):
    extensions = ["avif", "bmp", "GIF", "j2k", "jp2", "jpe", "jpg", "png", "ppm", "tif", "webp"]
    for extension in extensions:
        save_image(tmp_path / "in" / f"{extension}.{extension}")
    run_dvpp("in", "--out", "out")
    assert read_first_pixels(tmp_path / "out").keys() == set(extensions)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], (255, 255, 255)),
        (["--background", "7,8,9"], (7, 8, 9)),
        (["--background=none"], (1, 2, 3)),
    ],
)
def test_the_background_flag(run_dvpp, tmp_path, flags, expected):
    save_image(tmp_path / "a.png", (1, 2, 3, 0), "RGBA")
    run_dvpp("a.png", "--out", "out", *flags)
    assert read_first_pixels(tmp_path / "out") == {"a": expected}
