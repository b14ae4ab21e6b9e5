"""maturin's build backend, linking through zig so that the library needs only glibc 2.17.

The library runs on managed hosts, which are often older than the machine that builds it. Left
alone, maturin would link a source install against the builder's own glibc.
"""

from __future__ import annotations

import os
import sys
from typing import Any

import maturin
from maturin import (
    build_editable,
    build_sdist,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_wheel",
]

PORTABLE = ["--zig", "--compatibility", "manylinux2014", "--locked"]


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> str:
    """Build a wheel. More arguments for maturin come from `MATURIN_PEP517_ARGS`, as usual."""
    if sys.platform != "linux":
        sys.exit("Muster's core runs on Linux hosts, so it has to be built on Linux.")
    # zig is a package of this interpreter, which need not be the first python3 on PATH.
    os.environ.setdefault("CARGO_ZIGBUILD_PYTHON_PATH", sys.executable)
    arguments = [*PORTABLE, *maturin.get_maturin_pep517_args(config_settings)]
    settings = {**(config_settings or {}), "maturin.build-args": arguments}
    return str(maturin.build_wheel(wheel_directory, settings, metadata_directory))
