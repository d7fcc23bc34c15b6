"""Reads what wheels require from a simple index, without downloading them."""

import functools
import html
import io
import os
import re
import subprocess
import sys
import urllib.error
import urllib.parse
import urllib.request
import zipfile
from typing import Any


def users_index() -> str:
    """pip's help states the index that it is set to."""
    command = [sys.executable, "-m", "pip", "install", "--help"]
    text = subprocess.check_output(command, text=True, env={**os.environ, "COLUMNS": "400"})
    return str(re.findall(r"--index-url <.*?(\w+://[^\s)]+)", text)[0])


class RemoteFile(io.RawIOBase):
    def __init__(self, url: str) -> None:
        self.url, self.position = url, 0
        with self.request(0, 0) as response:
            self.size = int(response.headers["Content-Range"].split("/")[1])

    def request(self, first: int, last: int) -> Any:  # noqa: ANN401 (urlopen has no better type)
        request = urllib.request.Request(self.url, headers={"Range": f"bytes={first}-{last}"})
        return urllib.request.urlopen(request, timeout=120)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self.position = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self.position, os.SEEK_END: self.size}[whence]
        return self.position

    def read(self, size: int = -1) -> bytes:
        end = self.size if size < 0 else min(self.size, self.position + size)
        if end <= self.position:
            return b""
        with self.request(self.position, end - 1) as response:
            self.position = end
            return bytes(response.read())

    def readinto(self, buffer: Any) -> int:  # noqa: ANN401 (any writable buffer)
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


def metadata(wheel: str) -> str:
    try:
        with urllib.request.urlopen(f"{wheel}.metadata", timeout=120) as response:
            return bytes(response.read()).decode()
    except urllib.error.HTTPError:
        archive = zipfile.ZipFile(RemoteFile(wheel))
        return archive.read(next(name for name in archive.namelist() if name.endswith(".dist-info/METADATA"))).decode()


@functools.cache
def wheels(page: str) -> dict[str, str]:
    """A wheel for Linux on x86_64 of each final release."""
    try:
        with urllib.request.urlopen(page, timeout=120) as response:
            links = re.findall(r"""href=["']([^"'#]+)""", response.read().decode())
    except urllib.error.HTTPError as error:
        if error.code != 404:
            raise
        return {}
    names = ((re.search(r"-([\d.]+)-[^/]*(linux[^/]*x86_64|-any)\.whl$", link), link) for link in links)
    return {found[1]: urllib.parse.urljoin(page, html.unescape(link)) for found, link in names if found}


class Index:
    def __init__(self, url: str) -> None:
        self.url = url.rstrip("/")

    def versions(self, project: str) -> list[str]:
        return sorted(wheels(f"{self.url}/{project}/"), key=lambda version: [int(part) for part in version.split(".")])

    def requirements(self, project: str, version: str) -> list[str]:
        wheel = wheels(f"{self.url}/{project}/").get(version)
        return re.findall(r"^Requires-Dist: (.*)", metadata(wheel), re.MULTILINE) if wheel else []
