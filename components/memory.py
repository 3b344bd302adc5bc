import ctypes
import platform


def release_memory() -> None:
    """Give freed memory back. glibc keeps what lies between live blocks, a gigabyte of it here."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
