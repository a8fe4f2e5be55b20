"""The CUDA route on NumPy arrays: the same launches and the same source, built by g++."""

import ctypes
import hashlib
import os
import re
import shutil
import subprocess
import sys
import threading
from functools import cache
from pathlib import Path

import numpy as np

from lpq._kernels.cuda.lookup import CudaLookup
from lpq._kernels.cuda.route import THREADS, CudaRoute

MISSING = None if sys.platform == "linux" and shutil.which("g++") else "needs g++ on Linux"

_FAULTS = [None, "a cell out of bounds", "threads split at a barrier", "wrong arguments"]
_one_at_a_time = threading.Lock()


def kernel_names(source):
    return re.findall(r"__global__ void __launch_bounds__\(THREADS\)\n(\w+)", source)


@cache
def _library(source):
    launchers = "".join(f"LAUNCHER({name})\n" for name in kernel_names(source))
    flags = ["-std=c++20", "-O1", "-shared", "-fPIC", "-fno-gnu-unique", "-Wl,-Bsymbolic"]
    shim = Path(__file__).with_suffix(".hpp")
    digest = hashlib.sha256(repr([source, flags, shim.read_bytes()]).encode()).hexdigest()
    kept = shim.parent / f"__pycache__/{digest[:16]}.so"  # for other workers and later runs
    if not kept.exists():
        kept.parent.mkdir(exist_ok=True)
        built = kept.with_suffix(f".{os.getpid()}")
        command = ["g++", *flags, "-include", shim, "-o", built, "-x", "c++", "-"]
        subprocess.run(command, input=source + launchers, text=True, check=True)
        built.replace(kept)
    return ctypes.CDLL(str(kept))


class OnHost:
    def source(self, program):
        return program.source()

    def _address(self, array):
        return array.ctypes.data

    def _launch(self, program, kernel, blocks, packed):
        assert 0 < blocks < 2**31
        assert all(type(each) is np.ndarray and each.size == 1 for each in packed)  # for CuPy
        values = np.array([each.ctypes.data for each in packed], np.uintp)
        sizes = np.array([each.nbytes for each in packed], np.int64)
        with _one_at_a_time:
            launch = getattr(_library(self.source(program)), f"launch_{kernel}")
            status = launch(blocks, THREADS, len(packed), values.ctypes, sizes.ctypes)
        assert not status, f"{kernel}: {_FAULTS[status]}"


class HostRoute(OnHost, CudaRoute):
    pass


class HostLookup(OnHost, CudaLookup):
    pass
