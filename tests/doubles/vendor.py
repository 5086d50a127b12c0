"""The one piece of the vendor's software that installs without a device: torch_npu, with CANN's runtime headers."""

import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

TORCH_NPU = "2.13.0"
FOLDER = Path(__file__).parents[2] / "build/standin"


def wheel():
    """A folder of its own: in site-packages it would break `import torch` for every process that has no CANN."""

    def install(folder):
        command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder]
        subprocess.run([*command, f"torch_npu=={TORCH_NPU}", "pyyaml"], stdout=subprocess.DEVNULL, check=True)

    return made_once(FOLDER / f"torch_npu-{TORCH_NPU}-{sys.implementation.cache_tag}", install)


def acl_headers():
    return wheel() / "torch_npu/include/third_party/acl/inc"


def made_once(folder, make):
    """Other processes see all of the folder or none of it."""
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            make(Path(scratch) / "new")
            with suppress(OSError):  # a rival was first
                (Path(scratch) / "new").rename(folder)
    return folder
