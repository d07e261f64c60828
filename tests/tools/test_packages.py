"""Each installation method, tested outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support.plugin import BUILD_DIRECTORY, ROOT

INSTALL_PAGE_TEXT = (ROOT / "docs" / "install.md").read_text()
IMAGENET_MEAN, IMAGENET_STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
RED_PIXEL_OUTPUT = "red becomes {:.3f} {:.3f} {:.3f}\n".format(
    *(([1, 0, 0] - IMAGENET_MEAN) / IMAGENET_STD)
)
MINIMAL_ENVIRONMENT = {"PATH": "/usr/bin:/bin"}

PROVIDER_PROGRAM = """
import numpy as np
onnxruntime.register_execution_provider_library("dvpp", dvpp_engine.get_library_path())
options = onnxruntime.SessionOptions()
options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
devices = [d for d in onnxruntime.get_ep_devices() if d.ep_name == dvpp_engine.get_ep_name()]
options.add_provider_for_devices(devices, {})
session = onnxruntime.InferenceSession("examples/imagenet.onnx", options)
(pixels,) = session.run(None, {"image": np.full((480, 640, 3), [255, 0, 0], np.uint8)})
print("red becomes {:.3f} {:.3f} {:.3f}".format(*pixels[0, :, 0, 0]))
try:
    dvpp_engine.Session("examples/imagenet.onnx").run([b"no image"])
except dvpp_engine.InvalidError:
    print(open("/proc/self/maps").read())
"""


def run_command(*command, cwd, env=None):
    return subprocess.check_output(command, cwd=cwd, env=env, text=True)


@pytest.fixture(scope="module")
def external_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("outside")
    shutil.copytree(ROOT / "examples", directory / "examples")
    return directory


def assert_rocket_tensor(path):
    image = Image.open(ROOT / "examples" / "rocket.jpg").resize((383, 256), Image.BILINEAR)
    pixels = (np.load(path)[0].transpose(1, 2, 0) * IMAGENET_STD + IMAGENET_MEAN) * 255
    assert abs(pixels - np.asarray(image)[16:240, 79:303]).max() < 1.01
    path.unlink()


def assert_command_runs(program, external_directory):
    arguments = ["examples/imagenet.onnx", "examples/rocket.jpg", "--out", "out", "--preview"]
    run_command(*program, "run", *arguments, cwd=external_directory, env=MINIMAL_ENVIRONMENT)
    assert_rocket_tensor(external_directory / "out" / "rocket.pixels.npy")


def test_the_cmake_package(external_directory):
    run_command(
        "cmake",
        "--install",
        BUILD_DIRECTORY,
        "--prefix",
        external_directory / "first",
        cwd=external_directory,
    )
    prefix = (external_directory / "first").rename(external_directory / "moved")
    assert_command_runs([prefix / "bin" / "dvpp"], external_directory)
    for line in re.search(r"```cmake\n(.*?)```", INSTALL_PAGE_TEXT, re.S)[1].splitlines():
        assert line in (external_directory / "examples" / "CMakeLists.txt").read_text()
    configure_arguments = [
        "-S",
        "examples",
        "-B",
        "hosts",
        "-G",
        "Ninja",
        f"-DCMAKE_PREFIX_PATH={prefix}",
    ]
    run_command("cmake", *configure_arguments, cwd=external_directory)
    run_command("cmake", "--build", "hosts", cwd=external_directory)
    for host_program in ("hosts/linked_host", "hosts/ort_host"):
        assert (
            run_command(
                host_program,
                "examples/imagenet.onnx",
                cwd=external_directory,
                env=MINIMAL_ENVIRONMENT,
            )
            == RED_PIXEL_OUTPUT
        )


def test_the_python_package_runs_the_command(external_directory):
    path = f"PYTHONPATH={BUILD_DIRECTORY / 'python'}"
    assert_command_runs(["env", path, sys.executable, "-m", "dvpp_engine"], external_directory)


@pytest.mark.skipif("DVPP_TEST_PIP" not in os.environ, reason="compiles everything again")
def test_pip_installs_from_a_git_url(external_directory):
    install_arguments = ["install", "--no-deps", "--target", "site", f"git+file://{ROOT}"]
    run_command(sys.executable, "-m", "pip", *install_arguments, cwd=external_directory)
    assert_command_runs(["env", "PYTHONPATH=site", "site/bin/dvpp"], external_directory)


@pytest.mark.skipif("DVPP_WHEEL_PYTHON" not in os.environ, reason="needs PyPI")
def test_the_minimum_onnx_runtime_version_passes_the_provider_tests(tmp_path):
    install_arguments = [
        "install",
        "--quiet",
        "--no-deps",
        "--target",
        tmp_path,
        "onnxruntime==1.24.4",
    ]
    run_command(sys.executable, "-m", "pip", *install_arguments, cwd=ROOT)
    environment_variables = dict(os.environ, PYTHONPATH=str(tmp_path))
    version_program = "import onnxruntime; print(onnxruntime.__version__)"
    assert (
        run_command(sys.executable, "-c", version_program, cwd=ROOT, env=environment_variables)
        == "1.24.4\n"
    )
    run_command(
        sys.executable,
        "-m",
        "pytest",
        "tests/engine/test_ort.py",
        cwd=ROOT,
        env=environment_variables,
    )


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    if "DVPP_WHEEL_PYTHON" not in os.environ:
        pytest.skip("needs DVPP_WHEEL_PYTHON, a Python to install the wheel for, and PyPI")
    directory = tmp_path_factory.mktemp("wheel")
    run_command(
        sys.executable, ROOT / "tools" / "make_wheel.py", BUILD_DIRECTORY, directory, cwd=directory
    )
    (path,) = directory.iterdir()
    return path


@pytest.fixture(scope="module")
def venv(wheel, external_directory):
    # Importing cv2 sets LD_LIBRARY_PATH, which would give the other Python our libpython.
    excluded_names = ("PYTHONPATH", "LD_LIBRARY_PATH")
    environment_variables = {
        name: value for name, value in os.environ.items() if name not in excluded_names
    }
    run_command(
        os.environ["DVPP_WHEEL_PYTHON"],
        "-m",
        "venv",
        external_directory / "venv",
        cwd=ROOT,
        env=environment_variables,
    )
    run_command(
        "venv/bin/pip",
        "install",
        "--quiet",
        wheel,
        "onnxruntime",
        cwd=external_directory,
        env=environment_variables,
    )
    return external_directory / "venv"


def test_the_wheel_installs_the_command(venv, external_directory):
    assert_command_runs([venv / "bin" / "dvpp"], external_directory)


@pytest.mark.parametrize("imports", ["dvpp_engine, onnxruntime", "onnxruntime, dvpp_engine"])
def test_the_wheel_coexists_with_onnx_runtime(venv, external_directory, imports):
    output = run_command(
        venv / "bin" / "python",
        "-c",
        f"import {imports}{PROVIDER_PROGRAM}",
        cwd=external_directory,
        env=MINIMAL_ENVIRONMENT,
    )
    assert output.startswith(RED_PIXEL_OUTPUT)
    loaded_libraries = set(re.findall(r"/\S*(?:opencv|jpeg|absl|dvpp)\S*", output))
    assert loaded_libraries
    assert all(Path(path).is_relative_to(venv.resolve()) for path in loaded_libraries)


def test_the_wheel_needs_only_glibc(venv):
    (package_directory,) = venv.glob("lib/*/site-packages/dvpp_engine")
    for binary in [package_directory / "bin" / "dvpp", *package_directory.rglob("*.so")]:
        for name, path in re.findall(
            r"(\S+) => (.*)", run_command("ldd", binary, cwd=venv, env=MINIMAL_ENVIRONMENT)
        ):
            assert path.startswith(str(package_directory)) or re.match(
                r"lib(c|m|dl|rt|pthread)\.so", name
            )


def test_the_wheel_contains_the_licenses(wheel):
    archive_listing = "\n".join(zipfile.ZipFile(wheel).namelist())
    for text in ("LICENSE", "bundled/libopencv/LICENSE", "bundled/libstdcxx/RUNTIME"):
        assert f".dist-info/licenses/{text}" in archive_listing
