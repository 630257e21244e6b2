"""Opening a user's file, with errors that name it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from judgelab.errors import InputError

NOT_UTF8 = 'is not UTF-8 text. Save it again as UTF-8 (in Excel, choose "CSV UTF-8", or keep it as .xlsx).'


@contextmanager
def open_text(path: Path, newline: str | None = None) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig", newline=newline) as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(f"{path} {NOT_UTF8}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def read_text(path: Path) -> str:
    with open_text(path) as file:
        return file.read().strip()


def must_exist(path: Path) -> None:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
