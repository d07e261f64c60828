"""The installed adapters, linked into a toolkit by the commands in docs/graph-engine.md."""

import os
import re
import subprocess

from tests.ge.support import TOOLKIT_DIRECTORY, needs_ge, query_host
from tests.ge.test_custom_pass import NETWORK_NODES
from tests.ge.test_engine_interface import make_rotate_graph
from tests.support.plugin import BUILD_DIRECTORY, LIBRARY_PATH, ROOT

pytestmark = needs_ge


def test_the_documented_symlinks_install_the_adapters(tmp_path):
    prefix, toolkit_directory = tmp_path / "prefix", tmp_path / "toolkit"
    subprocess.run(
        ["cmake", "--install", BUILD_DIRECTORY / "engine" / "ge", "--prefix", prefix], check=True
    )
    (prefix / "lib" / LIBRARY_PATH.name).symlink_to(LIBRARY_PATH)
    engine_path = toolkit_directory / "lib64" / "plugin" / "opskernel" / "libdvpp_engine.so"
    engine_path.parent.mkdir(parents=True)
    engine_path.write_text("Huawei's")
    (toolkit_directory / "opp").mkdir()
    (toolkit_directory / "opp" / "built-in").symlink_to(TOOLKIT_DIRECTORY / "opp" / "built-in")

    _, *shell_blocks = re.findall(
        r"```sh\n(.*?)```", (ROOT / "docs/graph-engine.md").read_text(), re.S
    )
    script = "".join(shell_blocks) + "echo $ASCEND_CUSTOM_OPP_PATH"
    environment_variables = {
        "PREFIX": prefix,
        "ASCEND_HOME_PATH": toolkit_directory,
        "ASCEND_OPP_PATH": toolkit_directory / "opp",
    }
    custom_opp_path = subprocess.check_output(
        ["sh", "-ec", script], env=os.environ | environment_variables, text=True
    )

    assert engine_path.with_name("libdvpp_engine.so.~1~").read_text() == "Huawei's"
    response = query_host(
        "check",
        opp_directory=toolkit_directory / "opp",
        engines=[engine_path],
        graphs=[make_rotate_graph()],
    )
    assert response["verdicts"] == [[[True, ""]]]
    response = query_host(
        "pass",
        opp_directory=toolkit_directory / "opp",
        custom=custom_opp_path.split(":")[0],
        graph=NETWORK_NODES,
        runs=[],
    )
    assert "sub/dvpp" in response["graph"]
