"""Downloads a wheel from PyPI on a machine whose Python has no pip."""

from __future__ import annotations

import hashlib
import platform
import re
from pathlib import Path
from urllib.parse import urldefrag, urljoin
from urllib.request import urlopen


def download_wheel(project: str, output_directory: Path) -> None:
    """Saves the newest wheel of `project` that has the stable ABI and matches this machine."""
    index_url = f"https://pypi.org/simple/{project}/"
    with urlopen(index_url) as page:
        links = re.findall(r'href="([^"]+)"', page.read().decode())
    wheel_pattern = re.compile(rf"-([\d.]+)-cp3(\d+)-abi3-manylinux[^/]*{platform.machine()}\.whl")
    python_minor_version = int(platform.python_version_tuple()[1])
    links_by_version = {
        tuple(map(int, match[1].split("."))): link
        for link in links
        if (match := wheel_pattern.search(link)) and int(match[2]) <= python_minor_version
    }
    if not links_by_version:
        raise OSError(
            f"PyPI has no {project} for this machine ({platform.machine()}, "
            f"Python 3.{python_minor_version}); install micromamba instead"
        )
    url, digest = urldefrag(urljoin(index_url, links_by_version[max(links_by_version)]))
    with urlopen(url) as response:
        wheel_content = response.read()
    if digest != f"sha256={hashlib.sha256(wheel_content).hexdigest()}":
        raise OSError(
            f"the download of {project} does not match its checksum: "
            f"got sha256={hashlib.sha256(wheel_content).hexdigest()}, expected {digest}"
        )
    (output_directory / f"{project}.whl").write_bytes(wheel_content)
