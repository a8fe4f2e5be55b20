"""The container: a zip archive of one JSON document and some .npy arrays."""

import json
import math
import os
import shutil
import stat
import uuid
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO, Any

from numpy.lib import format as npy
from numpy.typing import NDArray

DOCUMENT = "model.json"

Target = str | os.PathLike[str] | IO[bytes]
"""A path, or a file that is open for bytes."""

Arrays = Callable[[str], NDArray[Any]]
"""From a member's name to its array."""


class LoadError(ValueError):
    """An error whose message needs no further explanation."""


def write(file: IO[bytes], document: Any, arrays: dict[str, NDArray[Any]]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        # A ZipInfo has a fixed date, so one model always gives the same bytes.
        archive.writestr(zipfile.ZipInfo(DOCUMENT), json.dumps(document, indent=1, allow_nan=False))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                npy.write_array(member, array, version=(1, 0), allow_pickle=False)


@contextmanager
def reading(file: IO[bytes], max_bytes: float) -> Iterator[tuple[Any, Arrays]]:
    """The document and the arrays, unless they would take more memory than that."""
    with zipfile.ZipFile(file) as archive:
        if (size := sum(member.file_size for member in archive.infolist())) > max_bytes:
            raise LoadError(
                f"The file holds {size:,} bytes, more than max_bytes={max_bytes:,}. If you trust "
                "it and have the memory, raise that."
            )

        @cache
        def array(name: str) -> NDArray[Any]:
            with archive.open(name) as member:
                # NumPy would allocate whatever the header asks for before it reads.
                npy.read_magic(member)
                shape, _, dtype = npy.read_array_header_1_0(member)
                wanted = member.tell() + math.prod(shape) * max(dtype.itemsize, 1)
                if wanted != archive.getinfo(name).file_size:
                    raise ValueError(f"{name} is not as long as its header says")
                member.seek(0)
                return npy.read_array(member, allow_pickle=False)

        yield json.loads(archive.read(DOCUMENT)), array


def deliver(content: IO[bytes], target: Target) -> None:
    """Copy a whole file to an open one, into a pipe or a device, or in place of a regular file."""
    content.seek(0)
    if not isinstance(target, str | os.PathLike):
        shutil.copyfileobj(content, target)
        return
    path = Path(target)
    with path.open("wb") if path.exists() and not path.is_file() else _replacing(path) as file:
        shutil.copyfileobj(content, file)


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is whole, or else vanishes."""
    path = path.resolve()  # a link stays a link
    if not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {path.parent}. Create it first.")
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        if draft.exists():
            draft.chmod(stat.S_IWRITE)  # Windows deletes no read-only file
            draft.unlink()
