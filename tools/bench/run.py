"""Starts the benchmark in the peers' environment, which it creates on first use.

The environment is .env-peers, or the directory in DVPP_PEERS. The arguments go to main.py.
"""

import os
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

from environments import STAMP_FILE_NAME, create_environment

BENCH_DIRECTORY = Path(__file__).resolve().parent
DEFAULT_PREFIX = BENCH_DIRECTORY.parents[1] / ".env-peers"

SINGLE_THREAD_VARIABLES = {
    "OMP_NUM_THREADS": "1",
    "RAYON_NUM_THREADS": "1",
    "VIPS_CONCURRENCY": "1",
}
# malloc retains freed memory, so that a peer that allocates its output causes no page faults.
MALLOC_TUNABLES = "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=8000000000"
# main.py restricts Highway, which the engine and libvips use.
AVX2_LIMIT_VARIABLES = {
    "OPENCV_CPU_DISABLE": "AVX512F,AVX512-COMMON,AVX512-SKX",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "GLIBC_TUNABLES": f"{MALLOC_TUNABLES}:glibc.cpu.hwcaps=-AVX512F,-AVX512VL",
}


def main() -> None:
    prefix = Path(os.environ.get("DVPP_PEERS") or DEFAULT_PREFIX).resolve()
    # Creating an environment deletes its directory first.
    if (
        prefix != DEFAULT_PREFIX
        and any(prefix.glob("*"))
        and not (prefix / STAMP_FILE_NAME).exists()
    ):
        sys.exit(f"DVPP_PEERS is {prefix}, which holds other files; expected a new directory")
    create_environment(BENCH_DIRECTORY / "environment.yml", prefix)
    environment_variables = {
        **os.environ,
        **SINGLE_THREAD_VARIABLES,
        "GLIBC_TUNABLES": MALLOC_TUNABLES,
    }
    environment_variables.update(AVX2_LIMIT_VARIABLES if "--avx2" in sys.argv else {})
    python = prefix / "bin" / "python"
    os.execve(python, (python, BENCH_DIRECTORY / "main.py", *sys.argv[1:]), environment_variables)


if __name__ == "__main__":
    main()
