"""judgelab replaces or deletes a file only if it wrote that file and nobody has changed it since.

Each folder that it writes to has a log of the digests of what was written there.
"""

import hashlib
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from judgelab.core.disk import PRIVATE, append_bytes, path_digest, read_bytes, untracked_folder, write_bytes
from judgelab.core.errors import InputError
from judgelab.core.paths import git_has_content
from judgelab.core.printing import listed

OWNERSHIP_LOG = "written.v1"  # a line for each version of each file: its name, its kind and its digest
MOST_FILES_NAMED = 60


@dataclass(frozen=True)
class Ownership:
    """One kind of output, which may replace only earlier outputs of that kind.

    `has_signature` recognises such a file by its content. That counts where the log knows nothing of the file, as in
    a fresh clone or a folder of release 0.1.0, or where version control, which still has it, put it there.
    """

    kind: str
    advice: str
    has_signature: Callable[[Path], bool] = lambda _: False
    is_versioned: Callable[[Path], bool] = git_has_content
    subfolders: tuple[str, ...] = ()  # their files are logged in the folder above

    def check(self, *paths: Path, inputs: Iterable[Path] = ()) -> None:
        """Refuse, naming the files, unless all may be written. Call it before any work."""
        for source in filter(Path.exists, inputs):
            if any(path.exists() and path.samefile(source) for path in paths):
                raise InputError(f"{source} is an input, and would be overwritten. {self.advice}")
        if taken := _in_the_way(paths, self.owns):
            cause = "it, or it was" if len(taken) == 1 else "them, or they were"
            raise InputError(
                f"{listed(taken, MOST_FILES_NAMED)} would be overwritten, but judgelab did not write {cause} changed "
                f"since. {self.advice}"
            )

    def owns(self, path: Path) -> bool:
        if not path.is_file():
            return False
        log, name = self._log(path)
        versions = [line.split()[1:] for line in read_bytes(log).decode().splitlines() if line.startswith(f"{name} ")]
        if versions and [self.kind, path_digest(path)] in versions:
            return True
        return self.has_signature(path) and (not versions or self.is_versioned(path))

    def write(self, path: Path, content: bytes | Path) -> None:
        """A path is another file to copy."""
        self.check(path)
        log, name = self._log(path)
        version = path_digest(content) if isinstance(content, Path) else hashlib.sha256(content).hexdigest()[:32]
        # Logged first, so that a crash cannot leave a file of ours that the log lacks.
        if (line := f"{name} {self.kind} {version}\n".encode()) not in read_bytes(log).splitlines(keepends=True):
            append_bytes(untracked_folder(log.parent) / OWNERSHIP_LOG, line)
        write_bytes(path, content)

    def delete(self, path: Path) -> None:
        """A file that is not ours stays."""
        if self.owns(path):
            path.unlink(missing_ok=True)

    def _log(self, path: Path) -> tuple[Path, str]:
        folder = path.parent.parent if path.parent.name in self.subfolders else path.parent
        return folder / PRIVATE / OWNERSHIP_LOG, quote(os.fsencode(path.relative_to(folder).as_posix()))


def require_new(path: Path, advice: str) -> None:
    """For files that people go on to edit, such as a sheet: judgelab never replaces one."""
    if taken := _in_the_way([path], lambda _: False):
        raise InputError(f"{taken[0]} exists, and would be overwritten. {advice}")


def starts_with(pattern: bytes) -> Callable[[Path], bool]:
    """A signature: a regular expression for the beginning of the file."""

    def matches(path: Path) -> bool:
        with path.open("rb") as file:
            return re.match(pattern, file.read(100_000), re.DOTALL) is not None

    return matches


def _in_the_way(paths: Iterable[Path], may_replace: Callable[[Path], bool]) -> list[str]:
    taken = []
    for path in paths:
        taken += [folder for folder in path.parents if os.path.lexists(folder) and not folder.is_dir()]
        if os.path.lexists(path) and not may_replace(path):
            taken.append(path)
    return list(map(str, dict.fromkeys(taken)))
