"""Writing files so that no reader sees half of one, and so that an error names the file."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from judgelab.core.errors import InputError
from judgelab.core.hashing import digest

PRIVATE = ".judgelab"  # in any folder, what judgelab keeps for itself


@contextmanager
def naming_file(path: Path | str) -> Iterator[None]:
    """A failed write, such as to a full disk, does not say which file it was."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Write to the yielded path, which then takes the file's place in one step."""
    # Not named by the process id, which threads, and machines that share a folder, can have in common.
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    with naming_file(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes | Path) -> None:
    """A path is another file to copy."""
    with replacing(path) as partial:
        if isinstance(content, Path):
            shutil.copyfile(content, partial)
        else:
            partial.write_bytes(content)


def read_bytes(path: Path) -> bytes:
    """Empty where there is no such file."""
    return path.read_bytes() if path.is_file() else b""


def append_bytes(path: Path, lines: bytes, sync: bool = False) -> None:
    """Add whole lines. With `sync`, they are on the disk when this returns."""
    with naming_file(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as file:
            if file.tell():
                file.seek(-1, os.SEEK_END)
                if file.read(1) != b"\n":  # a crash or a full disk cut the last line short
                    lines = b"\n" + lines
            file.write(lines)
            if sync:
                file.flush()
                os.fsync(file.fileno())


def append_safely(path: Path, lines: bytes) -> None:
    """Add lines that must not be lost, beside other writers. After an OSError it is safe to add them again."""
    from filelock import FileLock

    with naming_file(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f".{path.name}.lock")):
            append_bytes(path, lines, sync=True)


def untracked_folder(folder: Path) -> Path:
    """Make a folder that git ignores, if it is not there yet."""
    if not folder.exists():
        write_bytes(folder / ".gitignore", b"*\n")
    return folder


def path_digest(path: Path) -> str:
    """Of a file's bytes, or of the names and bytes of the visible files in a folder."""
    if path.is_dir():
        return digest({name: path_digest(file) for name, file in visible_files(path).items()})
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:32]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None


def visible_files(folder: Path) -> dict[str, Path]:
    """At every depth, by relative path."""
    files = {file.relative_to(folder).as_posix(): file for file in folder.rglob("*") if file.is_file()}
    return {name: file for name, file in files.items() if "/." not in f"/{name}"}
