"""Compiles its kernel when it is called, and looks for nvcc as such packages do."""

import ctypes
import os
import subprocess
from pathlib import Path


def runtime_version() -> int:
    nvcc = Path(os.environ.get("CUDA_HOME", "/nowhere")) / "bin" / "nvcc"
    if not nvcc.exists():
        raise RuntimeError("Could not find nvcc")
    source = Path(__file__).with_name("kernel.cu")
    subprocess.run([nvcc, "-shared", "-Xcompiler=-fPIC", source, "-o", "kernel.so"], check=True)
    return int(ctypes.CDLL("./kernel.so").runtime_version())
