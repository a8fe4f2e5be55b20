"""`save` and `load`."""

import io
import math
import os
from contextlib import nullcontext
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import numpy as np

from lpq._arguments import check_positive
from lpq._arrays import on_device, to_host
from lpq._estimators.base import Estimator, is_fitted, like_of
from lpq._estimators.conversion import convert
from lpq._io.files import archive
from lpq._io.files.archive import LoadError, Target
from lpq._io.files.coherence import check_coherent, probe
from lpq._io.files.decoding import decoded
from lpq._io.files.encoding import Encoder
from lpq._io.files.layout import FORMAT, VERSION
from lpq._io.files.migrations import MIGRATIONS
from lpq._version import __version__

_IN_MEMORY = 2**28  # bytes of a file that is read back before it is delivered


def save(model: Estimator, path: Target) -> None:
    """Write a model to one file of arrays and JSON, which every later lpq can read.

    The file holds no code and is tied to no device. It replaces an earlier one only once it is
    whole and has been read back.

    Parameters
    ----------
    model : lpq estimator
        A dissimilarity, cost or penalty of your own must be a plugin, or have a name from
        `register`. A function as `activation`, `callback` or `schedule` is refused. For a
        Pipeline, use joblib.
    path : str, path or binary file
        By custom it ends in ".lpq".

    Examples
    --------
    >>> import lpq, tempfile
    >>> model = lpq.GLVQ().fit([[0, 0], [1, 0], [5, 5], [6, 5]], ["low", "low", "high", "high"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     lpq.save(model, f"{folder}/model.lpq")
    ...     lpq.load(f"{folder}/model.lpq").predict([[1, 1]]).tolist()
    ['low']
    """
    _check_target(path, "write", "save takes the model first and then")
    if isinstance(model, Estimator) and is_fitted(model):
        like = like_of(model)
        model = convert(model, like=to_host(like)) if on_device(like) else model
    encode = Encoder()
    document = {"format": FORMAT, "version": VERSION, "written_by": f"lpq {__version__}"}
    document["model"] = {"type": "estimator", **encode.estimator(model)}
    with SpooledTemporaryFile(_IN_MEMORY) as file:
        archive.write(file, document, encode.arrays)
        if not np.array_equal(probe(_read(file, math.inf)), probe(model), equal_nan=True):
            raise ValueError(
                f"{model.dissimilarity_!r} gives other values when it is rebuilt from its "
                "arguments, so the model was not saved. Keep all its state in those arguments."
            )
        archive.deliver(file, path)


def load(path: Target, *, max_bytes: float = 2**30) -> Any:
    """The model in a file from `save`, for NumPy arrays. `convert` takes it elsewhere.

    No code is run or imported on the file's word: a dissimilarity is looked up among the installed
    and the registered ones.

    Parameters
    ----------
    path : str, path or binary file
    max_bytes : int, default=2**30
        A file whose arrays and text are larger than this when unpacked is refused unread.
    """
    check_positive("max_bytes", max_bytes, infinity=True)
    _check_target(path, "read", "load takes")
    with (
        Path(path).open("rb") if isinstance(path, str | os.PathLike) else nullcontext(path) as file
    ):
        try:
            model = _read(file if file.seekable() else _buffered(file, max_bytes), max_bytes)
        except LoadError as error:
            raise ValueError(f"{path} cannot be loaded. {error}") from None
        except Exception as error:  # damage can show anywhere, as anything
            raise ValueError(
                f"{path} is not a whole file from lpq.save ({type(error).__name__}: {error}). "
                "If it was cut short or damaged, copy it again. A pickle takes joblib.load."
            ) from error
    return model


def _check_target(path: Any, method: str, takes: str) -> None:
    is_binary_file = hasattr(path, method) and not isinstance(path, io.TextIOBase)
    if not (isinstance(path, str | os.PathLike) or is_binary_file):
        raise TypeError(f"{takes} a path, or a file that is open in binary mode, got {path!r}.")


def _buffered(stream: IO[bytes], max_bytes: float) -> IO[bytes]:
    """A pipe's contents, since a zip archive is read from its end."""
    content = stream.read(-1 if max_bytes == math.inf else int(max_bytes) + 1)
    if len(content) > max_bytes:
        raise LoadError(f"It has more than max_bytes={max_bytes:,}. If you trust it, raise that.")
    return io.BytesIO(content)


def _read(file: IO[bytes], max_bytes: float) -> Any:
    with archive.reading(file, max_bytes) as (document, arrays):
        if document["format"] != FORMAT or document["model"]["type"] != "estimator":
            raise ValueError("it holds no lpq model")
        if (version := document["version"]) > VERSION:
            raise LoadError(
                f"It has format version {version}, and lpq {__version__} reads up to version "
                f"{VERSION}. Upgrade lpq."
            )
        for older in range(version, VERSION):
            document = MIGRATIONS[older](document, arrays)
        check_coherent(model := decoded(document["model"], arrays))
        return model
