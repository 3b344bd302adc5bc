import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager


def release_memory() -> None:
    """Give freed memory back. glibc keeps what lies between live blocks, a gigabyte of it here."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@contextmanager
def collector_paused() -> Iterator[None]:
    """The model libraries make a million objects on import. Scanning them would take seconds."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
