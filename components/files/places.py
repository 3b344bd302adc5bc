"""Where a file lies: at a local path, or at a URI such as `s3://bucket/key`."""

import io
import os
import posixpath
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from pyarrow import ArrowException, fs

from components.errors import InputError

Location = str | os.PathLike[str]
BUFFER = 1 << 20


@dataclass(frozen=True)
class Remote:
    """As much of `pathlib.Path` as we use, over one of pyarrow's file systems."""

    scheme: str
    path: str
    system: Any

    def __str__(self) -> str:
        return f"{self.scheme}://{self.path}"  # without any password that the URI had

    def __truediv__(self, name: str) -> "Remote":
        return replace(self, path=f"{self.path}/{name}")

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def parent(self) -> "Remote":
        return replace(self, path=posixpath.dirname(self.path))

    def resolve(self) -> "Remote":
        return self

    def is_file(self) -> bool:
        return bool(self.system.get_file_info(self.path).is_file)

    def is_dir(self) -> bool:
        return bool(self.system.get_file_info(self.path).type == fs.FileType.Directory)

    def iterdir(self) -> Iterator["Remote"]:
        found = self.system.get_file_info(fs.FileSelector(self.path, allow_not_found=True))
        return (replace(self, path=each.path) for each in found)

    def mkdir(self, mode: int = 0, parents: bool = True, exist_ok: bool = True) -> None:
        self.system.create_dir(self.path)

    def open(self, mode: str) -> IO[bytes]:
        assert mode == "rb"
        return io.BufferedReader(self.system.open_input_file(self.path), BUFFER)

    def read_bytes(self) -> bytes:
        with self.open("rb") as file:
            return file.read()


Place = Path | Remote


def place(location: "Location | Remote") -> Place:
    if isinstance(location, Remote):
        return location
    if "://" not in (given := os.fspath(location)):
        return Path(given)
    if (uri := urlsplit(given)).scheme == "file":
        return Path(url2pathname(uri.path))
    try:
        system, path = fs.FileSystem.from_uri(given)
    except (ArrowException, OSError, ImportError, ValueError) as error:
        raise InputError(
            f"{uri.scheme}://{uri.hostname} cannot be reached; give a path, or an s3://, gs:// or "
            "hdfs:// URI that you have access to."
        ) from error
    return Remote(uri.scheme, path.rstrip("/"), system)


def checked_outputs(outputs: Iterable[str | None], inputs: Iterable[str | None]) -> list[Any]:
    """Refuse, before any work is done, outputs that would destroy a file or cannot be written."""
    taken = [place(path) for path in inputs if path]
    places = [None if path is None else place(path) for path in outputs]
    for path in filter(None, places):
        for other in taken:
            if same_file(path, other):
                raise InputError(f"Writing {path} would overwrite {other}; choose another name.")
            if same_file(path.parent, other):
                raise InputError(f"{path} would become a shard of {other}; write it elsewhere.")
        if path.is_dir() or (isinstance(path, Path) and not can_write_in(path.parent)):
            raise InputError(f"{path} cannot be written; name a file in a folder that exists.")
        taken.append(path)
    return places


def can_write_in(folder: Path) -> bool:
    return folder.is_dir() and os.access(folder, os.W_OK)


def same_file(a: Place, b: Place) -> bool:
    if isinstance(a, Path) and isinstance(b, Path) and a.exists() and b.exists():
        return a.samefile(b)
    return str(a.resolve()) == str(b.resolve())


@contextmanager
def whole(path: Place) -> Iterator[IO[bytes]]:
    """A file that takes its name only once it is complete."""
    try:
        with staged(path) if isinstance(path, Path) else uploaded(path) as file:
            yield file
    except OSError as error:
        raise OSError(f"{path} could not be written: {error.strerror or error}.") from error


@contextmanager
def staged(path: Path) -> Iterator[IO[bytes]]:
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            if path.exists():
                partial.chmod(path.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def uploaded(path: Remote) -> Iterator[IO[bytes]]:
    with TemporaryFile() as file:
        yield file
        file.seek(0)
        # pyarrow completes an upload even on an exception, so it goes by another name till then.
        partial = (path.parent / f".{path.name}.partial").path
        with path.system.open_output_stream(partial, compression=None) as upload:
            shutil.copyfileobj(file, upload, BUFFER)
        path.system.move(partial, path.path)


def remove_folder(folder: Place) -> None:
    if isinstance(folder, Path):
        shutil.rmtree(folder)
    else:
        folder.system.delete_dir(folder.path)
