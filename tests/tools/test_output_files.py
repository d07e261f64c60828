"""Output files are written atomically."""

import resource
import signal
import subprocess

import pytest

from tests.support.plugin import BUILD_DIRECTORY, ROOT


@pytest.mark.parametrize("is_killed", [False, True], ids=["disk full", "process killed"])
def test_an_interrupted_write_leaves_no_partial_file(tmp_path, is_killed):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if is_killed else signal.SIG_IGN)

    def read_outputs():
        return {path.name: path.read_bytes() for path in tmp_path.glob("*.npy")}

    model_path, image_path = ROOT / "examples" / "imagenet.onnx", ROOT / "examples" / "rocket.jpg"
    command = [BUILD_DIRECTORY / "bin" / "dvpp", "run", model_path, image_path, "--out", tmp_path]
    result = subprocess.run(command, preexec_fn=limit_file_size, capture_output=True, text=True)
    assert result.returncode == (-signal.SIGXFSZ if is_killed else 1)
    assert read_outputs() == {}
    assert is_killed or ("File too large" in result.stderr and not list(tmp_path.iterdir()))

    subprocess.run(command, check=True)
    previous_outputs = read_outputs()
    assert subprocess.run(command, preexec_fn=limit_file_size).returncode != 0
    assert read_outputs() == previous_outputs != {}
