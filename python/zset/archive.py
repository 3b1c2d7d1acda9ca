"""The container that everything is saved in: a zip of a JSON header and .npy columns.

docs/files.md describes it. Reading trusts nothing: it runs no code, and never takes more memory
than the file's own size.
"""

from __future__ import annotations

import contextlib
import errno
import io
import json
import math
import os
import struct
import zipfile
from collections.abc import Iterator, Mapping
from typing import IO, TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

HEADER = "header.json"


@contextlib.contextmanager
def _replacing(path: str) -> Iterator[IO[bytes]]:
    """Open a temporary file that replaces `path` once it is complete and flushed to disk."""
    path = os.path.realpath(path)
    folder = os.path.dirname(path)
    exists = os.path.exists(path)
    if exists and not os.path.isfile(path):
        raise OSError(errno.EISDIR if os.path.isdir(path) else errno.EINVAL, "not a file", path)
    temporary = os.path.join(folder, f".zset-{os.urandom(8).hex()}.tmp")
    mode = os.stat(path).st_mode & 0o777 if exists else 0o666
    try:
        descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    try:
        with open(descriptor, "wb") as file:
            if exists:
                os.fchmod(descriptor, mode)
            yield file
            file.flush()
            os.fsync(descriptor)
        os.replace(temporary, path)
    except BaseException:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(temporary)
        raise
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write(path: str, header: Mapping[str, Any], columns: Mapping[str, NDArray[Any]]) -> None:
    with _replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(HEADER), json.dumps(header, indent=1))
        for name, column in columns.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, np.ascontiguousarray(column), allow_pickle=False)


@contextlib.contextmanager
def _opened(archive: zipfile.ZipFile, name: str, file_size: int) -> Iterator[tuple[Any, int]]:
    entry = archive.getinfo(name)
    if entry.compress_type != zipfile.ZIP_STORED:
        raise ValueError(f"{name} is compressed")
    if not 0 <= entry.header_offset <= file_size - max(entry.file_size, entry.compress_size):
        raise ValueError(f"{name} does not lie within the file")
    with archive.open(entry) as member:
        yield member, entry.file_size


def _read_column(member: io.BufferedIOBase, size: int) -> NDArray[Any]:
    # Read it all first, so that the checksum has passed before anything is parsed.
    data = np.empty(size, np.uint8)
    for start in range(0, size, 1 << 16):
        data[start : start + (1 << 16)] = np.frombuffer(member.read(1 << 16), np.uint8)
    head = io.BytesIO(data[:4096].tobytes())
    np.lib.format.read_magic(head)
    shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(head)
    if fortran_order or dtype.kind not in "biufmM":
        raise ValueError(f"a column holds {dtype}, not numbers in C order")
    if math.prod(shape) * dtype.itemsize != size - head.tell():
        raise ValueError("a column's size does not fit its shape")
    return data[head.tell() :].view(dtype).reshape(shape)


def read(path: str) -> tuple[Any, dict[str, NDArray[Any]]]:
    """The header and the columns. ValueError for whatever is wrong with the file's contents."""
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        if file.read(2) != b"PK":
            raise ValueError("it is not a zset file, as save() writes" if size else "it is empty")
        try:
            with zipfile.ZipFile(file) as archive:
                if HEADER not in archive.namelist():
                    raise ValueError(f"it is not a zset file, or is damaged: it has no {HEADER}")
                if sum(entry.file_size for entry in archive.infolist()) > size:
                    raise ValueError(
                        "it is damaged or compressed: its parts are larger than the file"
                    )
                offsets = [entry.header_offset for entry in archive.infolist()]
                if len(set(offsets)) < len(offsets):
                    raise ValueError("it is damaged: two of its parts start at the same offset")
                with _opened(archive, HEADER, size) as (member, _):
                    header = json.load(member)
                columns = {}
                for name in archive.namelist():
                    if name.endswith(".npy"):
                        with _opened(archive, name, size) as opened:
                            columns[name.removesuffix(".npy")] = _read_column(*opened)
                return header, columns
        except (zipfile.BadZipFile, EOFError, RuntimeError, struct.error) as error:
            raise ValueError(f"it is cut short or damaged ({error})") from error
