#!/usr/bin/env python3
"""Print data/compat/api.tsv: the names that each major release of CUDA removed or added.

It compares the headers in NVIDIA's wheels, on the index that pip is set to, and downloads nothing else of them.
"""

import io
import re
import zipfile
from concurrent.futures import ThreadPoolExecutor

from python_index import Index, RemoteFile, users_index, wheels

PARTS = ["cuda-runtime", "cublas", "cusparse", "cusolver", "cufft", "curand"]
# The last series of each major, and the first of the next.
STEPS = [("11.8", "-cu11", "12.0", "-cu12"), ("12.9", "-cu12", "13.0", "")]
COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
FUNCTION = re.compile(r"\b(cu(?:da|blas|sparse|solver|fft|rand)?[A-Z]\w{4,})\s*\(")
# These are templates, so they are declared as structures.
TEMPLATE = re.compile(r"struct __device_builtin_(?:texture|surface)_type__ (\w+)")
DEVICE_PROPERTIES = re.compile(r"struct __device_builtin__ cudaDeviceProp\s*\{(.*?)\}", re.DOTALL)


def headers(wheel: str) -> str:
    archive = zipfile.ZipFile(io.BufferedReader(RemoteFile(wheel), 1 << 20))
    names = [name for name in archive.namelist() if "/include/" in name and name.endswith((".h", ".hpp"))]
    return COMMENT.sub(" ", "\n".join(archive.read(name).decode(errors="replace") for name in names))


def code_of(index: Index, suffix: str, position: int) -> str:
    """The headers of a major's first or last wheels."""

    def of_part(part: str) -> str:
        project = f"nvidia-{part}{suffix}"
        versions = [version for version in index.versions(project) if not version.startswith("0.")]
        return headers(wheels(f"{index.url}/{project}/")[versions[position]])

    with ThreadPoolExecutor(3) as pool:
        return "\n".join(pool.map(of_part, PARTS))


def declared(code: str) -> set[str]:
    """A function by its name, a template with its `<`, and a property of the device with its `.`."""
    fields = {f".{name}" for body in DEVICE_PROPERTIES.findall(code) for name in re.findall(r"(\w+)[\[\]\d]*;", body)}
    return set(FUNCTION.findall(code)) | {f"{name}<" for name in TEMPLATE.findall(code)} | fields


def only_in(code: str, other: str) -> list[str]:
    """A name that the other release has as a macro still compiles there."""
    others = declared(other) | set(re.findall(r"\w+", other))
    return sorted(name for name in declared(code) - others if not re.search(r"_v\d|_pt(ds|sz)|_64$|reserved", name))


def main() -> None:
    index = Index(users_index())
    print("# Written by scripts/list_api_changes.py. A name is there from the release `first`, or up to `last`.")
    print("name\tfirst\tlast")
    for last, old_suffix, first, new_suffix in STEPS:
        old, new = code_of(index, old_suffix, -1), code_of(index, new_suffix, 0)
        for name in only_in(old, new):
            print(name, "", last, sep="\t")
        for name in only_in(new, old):
            if not name.startswith("."):
                print(name, first, "", sep="\t")


if __name__ == "__main__":
    main()
