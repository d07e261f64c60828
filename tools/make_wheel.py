"""Packs a build tree as a wheel that needs nothing but glibc. `tools/dev wheel` runs it.

make_wheel.py BUILD_DIRECTORY OUTPUT_DIRECTORY

auditwheel would use the system's libstdc++, which may be too old for the environment's libraries.
This script bundles libstdc++ under private file and symbol names, so a process can load both.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import distribution
from pathlib import Path

from scikit_build_core.build import prepare_metadata_for_build_wheel

ENVIRONMENT_PREFIXES = (Path(sys.prefix), Path(os.environ["Protobuf_ROOT"]))  # noqa: SIM112
ROOT = Path(__file__).resolve().parent.parent
BINUTILS_PREFIX = "x86_64-conda-linux-gnu-"
COMPILER_RUNTIME_LIBRARIES = ("libstdc++.", "libgcc_s.", "libgomp.")
# OpenCV calls these libraries only for large matrices, which the engine never passes. They would
# add a Fortran runtime, and start threads at load time.
LINEAR_ALGEBRA_LIBRARIES = ("liblapack.", "libcblas.")
STATIC_PACKAGES = {"libprotobuf-static", "nlohmann_json", "onnxruntime-cpp"}


def run_command(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def find_library(library: str) -> Path:
    paths = [prefix / "lib" / library for prefix in ENVIRONMENT_PREFIXES]
    return next(filter(Path.exists, paths), paths[0])


def list_dependencies(binary: Path) -> list[str]:
    """Returns the DT_NEEDED libraries that the environment provides. The others are glibc's."""
    names = run_command("patchelf", "--print-needed", binary).split()
    return [name for name in names if find_library(name).exists()]


def list_transitive_dependencies(binaries: list[Path]) -> set[str]:
    dependencies: set[str] = set()
    pending_binaries = list(binaries)
    while pending_binaries:
        for name in set(list_dependencies(pending_binaries.pop())) - dependencies:
            dependencies.add(name)
            if not name.startswith(LINEAR_ALGEBRA_LIBRARIES):
                pending_binaries.append(find_library(name))
    return dependencies


def list_symbols(library: str) -> list[str]:
    nm_output = run_command(
        BINUTILS_PREFIX + "nm", "--dynamic", "--defined-only", find_library(library)
    )
    return re.findall(r"^\S+ [^A] ([^@\s]+)", nm_output, re.M)  # Type A is a version name.


def get_private_name(library: str) -> str:
    return library.replace("lib", "libdvpp-", 1)


def relink_binary(binary: Path, libraries: Path, symbol_map_path: Path) -> None:
    # strip can corrupt a file that patchelf has modified, so it runs first.
    run_command(BINUTILS_PREFIX + "strip", "--strip-unneeded", binary)
    for name in list_dependencies(binary):
        if name.startswith(LINEAR_ALGEBRA_LIBRARIES):
            run_command("patchelf", "--remove-needed", name, binary)
        else:
            run_command("patchelf", "--replace-needed", name, get_private_name(name), binary)
    run_command(
        "patchelf", "--set-rpath", f"$ORIGIN/{os.path.relpath(libraries, binary.parent)}", binary
    )
    if binary.parent == libraries:
        run_command("patchelf", "--set-soname", binary.name, binary)
    run_command("patchelf", "--rename-dynamic-symbols", symbol_map_path, binary)


def bundle_libraries(binaries: list[Path], output_directory: Path) -> list[str]:
    """Copies the dependencies of `binaries`, and returns their original names."""
    libraries = sorted(list_transitive_dependencies(binaries))
    symbol_renames: dict[str, str] = {}
    for name in libraries:
        if name.startswith(COMPILER_RUNTIME_LIBRARIES):
            symbol_renames |= {symbol: "dvpp" + symbol for symbol in list_symbols(name)}
        elif name.startswith(LINEAR_ALGEBRA_LIBRARIES):
            symbol_renames |= dict.fromkeys(list_symbols(name), "abort")
    bundled_libraries = [
        name for name in libraries if not name.startswith(LINEAR_ALGEBRA_LIBRARIES)
    ]
    copied_libraries = [
        shutil.copyfile(find_library(name), output_directory / get_private_name(name))
        for name in bundled_libraries
    ]
    with tempfile.NamedTemporaryFile("w") as symbol_map_file:
        symbol_map_file.writelines(
            f"{old_symbol} {new_symbol}\n" for old_symbol, new_symbol in symbol_renames.items()
        )
        symbol_map_file.flush()
        for binary in binaries + copied_libraries:
            relink_binary(binary, output_directory, Path(symbol_map_file.name))
    return bundled_libraries


def copy_licenses(libraries: list[str], output_directory: Path) -> None:
    library_paths = {find_library(name).resolve() for name in libraries}
    readme_lines = [
        "The wheel holds code of these packages of conda-forge, which has their sources.\n"
    ]
    for path in sorted(
        path for prefix in ENVIRONMENT_PREFIXES for path in prefix.glob("conda-meta/*.json")
    ):
        prefix = path.parents[1]
        package_record = json.loads(path.read_text())
        name, license_name = package_record["name"], package_record["license"]
        if name not in STATIC_PACKAGES and library_paths.isdisjoint(
            prefix / file for file in package_record["files"]
        ):
            continue
        if "GPL" in license_name and "WITH GCC-exception" not in license_name:
            sys.exit(f"make_wheel: {name} is under {license_name}, and may not be bundled")
        license_files = [
            prefix / file for file in package_record["files"] if file.startswith("share/licenses/")
        ]
        cached_licenses = prefix / "licenses" / name  # environments.py writes this directory.
        if cached_licenses.exists():
            shutil.copytree(cached_licenses, output_directory / name)
        elif not license_files:
            sys.exit(
                f"make_wheel: {cached_licenses} is missing; remove {prefix} so that it is recreated"
            )
        (output_directory / name).mkdir(parents=True, exist_ok=True)
        for license_file in license_files:
            shutil.copy(license_file, output_directory / name)
        readme_lines.append(f"{name} {package_record['version']}: {license_name}")
    nanobind = distribution("nanobind")
    nanobind_licenses = nanobind.locate_file(f"nanobind-{nanobind.version}.dist-info/licenses")
    shutil.copytree(str(nanobind_licenses), output_directory / "nanobind")
    readme_lines.append(f"nanobind {nanobind.version}, from PyPI: BSD-3-Clause")
    (output_directory / "README").write_text("\n".join(readme_lines) + "\n")


def get_platform_tag(binaries: list[Path]) -> str:
    glibc_minor_versions = re.findall(
        r"GLIBC_2\.(\d+)", run_command(BINUTILS_PREFIX + "objdump", "-p", *binaries)
    )
    return f"manylinux_2_{max(map(int, glibc_minor_versions))}_x86_64"


def make_wheel(build_directory: Path, output_directory: Path) -> None:
    with tempfile.TemporaryDirectory() as temporary_directory:
        staging_directory = Path(temporary_directory)
        run_command(
            "cmake",
            "--install",
            build_directory,
            "--component",
            "python",
            "--prefix",
            staging_directory,
        )
        package_directory = staging_directory / "dvpp_engine"
        binaries = [package_directory / "bin" / "dvpp", *package_directory.rglob("*.so")]
        libraries = bundle_libraries(binaries, package_directory / "lib")

        os.chdir(ROOT)
        metadata_directory = staging_directory / prepare_metadata_for_build_wheel(
            temporary_directory
        )
        copy_licenses(libraries, metadata_directory / "licenses" / "bundled")
        platform_tag = get_platform_tag([*binaries, *(package_directory / "lib").iterdir()])
        wheel_metadata_path = metadata_directory / "WHEEL"
        wheel_metadata_path.write_text(
            wheel_metadata_path.read_text().replace("linux_x86_64", platform_tag)
        )
        output_directory.mkdir(parents=True, exist_ok=True)
        print(
            run_command(
                sys.executable,
                "-m",
                "wheel",
                "pack",
                staging_directory,
                "--dest-dir",
                output_directory,
            ),
            end="",
        )


if __name__ == "__main__":
    make_wheel(*(Path(argument).absolute() for argument in sys.argv[1:]))
