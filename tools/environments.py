"""Creates conda-forge environments from environment.yml files, and adds layers of packages to them.

This module runs under the system Python, with only the standard library.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import NamedTuple

from download_wheel import download_wheel

STAMP_FILE_NAME = "created-from.txt"

# This program imports py-rattler. Installed packages keep their versions where the specs allow.
RATTLER_PROGRAM = """
import asyncio, os, pathlib, sys
import rattler

async def install_packages(prefix, *specs):
    paths = pathlib.Path(prefix).glob("conda-meta/*.json")
    installed = [rattler.PrefixRecord.from_path(path) for path in paths]
    records = await rattler.solve(
        ["conda-forge"],
        [*specs, *(record.name.normalized for record in installed)],
        locked_packages=installed,
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    # The static protobuf is installed last, so that its CMake files overwrite the shared one's.
    first_records = [item for item in records if item.name.normalized != "libprotobuf-static"]
    for step_records in (first_records, records):
        await rattler.install(step_records, prefix, show_progress=sys.stderr.isatty())

asyncio.run(install_packages(*sys.argv[1:]))
os._exit(0)  # rattler's threads can crash the interpreter during shutdown.
"""


class Requirements(NamedTuple):
    conda: list[str]
    pip: list[str]


def read_requirements(spec_file: Path) -> Requirements:
    conda_text, _, pip_text = (
        spec_file.read_text().partition("dependencies:")[2].partition("- pip:")
    )
    return Requirements(*(re.findall(r"^ *- (.+)", text, re.M) for text in (conda_text, pip_text)))


def run_installer(*command: str | Path) -> None:
    """Writes only to standard error, which leaves standard output to the user's command."""
    environment_variables = {
        name: value for name, value in os.environ.items() if name != "PYTHONHOME"
    }
    subprocess.run(
        command, env=environment_variables, check=True, stdin=subprocess.DEVNULL, stdout=sys.stderr
    )


def install_with_rattler(prefix: Path, specs: list[str]) -> None:
    with tempfile.TemporaryDirectory() as directory:
        # Debian's Python has neither pip nor ensurepip.
        if subprocess.run([sys.executable, "-m", "pip", "-V"], capture_output=True).returncode == 0:
            pip_command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
            run_installer(*pip_command, "--only-binary=:all:", "--dest", directory, "py-rattler")
        else:
            download_wheel("py-rattler", Path(directory))
        with zipfile.ZipFile(next(Path(directory).glob("*.whl"))) as wheel:
            wheel.extractall(directory)
        program_path = Path(directory, "install.py")
        program_path.write_text(RATTLER_PROGRAM)
        run_installer(sys.executable, program_path, prefix, *specs)


def install_requirements(prefix: Path, requirements: Requirements, *action: str) -> None:
    """`action` is the package manager's subcommand, with its flags."""
    package_manager = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if package_manager:
        flags = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]
        run_installer(package_manager, *action, *flags, "--prefix", prefix, *requirements.conda)
    else:
        install_with_rattler(prefix, requirements.conda)
    if requirements.pip:
        pip_command = (prefix / "bin" / "python", "-I", "-m", "pip", "install", "--quiet")
        run_installer(
            *pip_command, "--root-user-action=ignore", "--only-binary=:all:", *requirements.pip
        )


def copy_licenses(prefix: Path) -> None:
    """Copies the license files from the package cache to `prefix`, for make_wheel.py."""
    for path in (prefix / "conda-meta").glob("*.json"):
        package_record = json.loads(path.read_text())
        license_directory = Path(package_record["extracted_package_dir"], "info", "licenses")
        if license_directory.exists():
            shutil.copytree(license_directory, prefix / "licenses" / package_record["name"])


def format_stamp(prefix: Path, requirements: Requirements) -> str:
    """The stamp includes `prefix`, because an environment embeds its path and cannot be moved."""
    return "\n".join([str(prefix), *requirements.conda, *requirements.pip])


def create_environment(spec_file: Path, prefix: Path) -> bool:
    """Returns False, and does nothing, if `prefix` was already created from these requirements."""
    requirements, stamp_path = read_requirements(spec_file), prefix / STAMP_FILE_NAME
    if stamp_path.exists() and stamp_path.read_text() == format_stamp(prefix, requirements):
        return False
    print(f"Creating the environment in {prefix}, once", file=sys.stderr)
    shutil.rmtree(prefix, ignore_errors=True)
    install_requirements(prefix, requirements, "create")
    copy_licenses(prefix)
    stamp_path.write_text(format_stamp(prefix, requirements))
    return True


def add_layer(spec_file: Path, prefix: Path) -> None:
    """Installs the packages of `spec_file` in `prefix`, unless the layer's stamp is current."""
    requirements, stamp_path = read_requirements(spec_file), prefix / f"layer-{spec_file.stem}.txt"
    if stamp_path.exists() and stamp_path.read_text() == format_stamp(prefix, requirements):
        return
    print(f"Adding the packages of {spec_file.name} to {prefix}, once", file=sys.stderr)
    # A new layer must not replace a library that the build has used. A modified layer must be able
    # to replace its own packages.
    flags = [] if stamp_path.exists() else ["--freeze-installed"]
    install_requirements(prefix, requirements, "install", *flags)
    stamp_path.write_text(format_stamp(prefix, requirements))
