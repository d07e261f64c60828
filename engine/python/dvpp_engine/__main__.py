"""Executes the dvpp command that is bundled with the package."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these signals, and exec would preserve that disposition.
    for signal_number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(signal_number, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "bin", "dvpp")
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()
